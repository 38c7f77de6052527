"""microRTS, played by the Java bot of clients/microrts: fetching the engine, compiling, and running games."""
