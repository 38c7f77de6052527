# What tests/clients needs to build and run the Godot, C#, C++ and TypeScript clients.
apt-get install -y -qq --no-install-recommends \
    chromium cmake g++ make godot3-server libgrpc++-dev libprotobuf-dev nlohmann-json3-dev \
    pkg-config protobuf-compiler protobuf-compiler-grpc
command -v npm >/dev/null || apt-get install -y -qq --no-install-recommends nodejs npm

# Release 8 is the last that holds netstandard2.1's reference pack, so that nothing needs NuGet.
if ! command -v dotnet >/dev/null; then
    micromamba create -y -q -p /opt/dotnet -c conda-forge 'dotnet-sdk=8'
    ln -sf /opt/dotnet/lib/dotnet/dotnet /usr/local/bin/dotnet
fi
