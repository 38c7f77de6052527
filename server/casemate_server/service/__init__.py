"""The methods of the protos, independent of any transport."""
