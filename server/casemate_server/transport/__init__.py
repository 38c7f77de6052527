"""The gRPC and HTTP servers in front of the service. No other package opens a socket."""
