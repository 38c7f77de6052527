# What tests/clients needs to build and run the Godot, C#, C++ and TypeScript clients.
apt-get install -y -qq --no-install-recommends \
    chromium cmake g++ make libgrpc++-dev libprotobuf-dev nlohmann-json3-dev \
    pkg-config protobuf-compiler protobuf-compiler-grpc
command -v npm >/dev/null || apt-get install -y -qq --no-install-recommends nodejs npm

# Release 8 is the last that holds netstandard2.1's reference pack, so that nothing needs NuGet.
if ! command -v dotnet >/dev/null; then
    micromamba create -y -q -p /opt/dotnet -c conda-forge 'dotnet-sdk=8'
    ln -sf /opt/dotnet/lib/dotnet/dotnet /usr/local/bin/dotnet
fi

# Mono is the runtime that Unity's is derived from.
if ! command -v mono >/dev/null; then
    micromamba create -y -q -p /opt/mono -c conda-forge 'mono=6.12'
    ln -sf /opt/mono/bin/mono /opt/mono/bin/cert-sync /usr/local/bin/
fi

# Debian 12 has no Godot 4. Debian 14's is unpacked beside the system, with its own C library.
if ! command -v godot >/dev/null; then (
    godot_apt=$(mktemp -d)
    godot_mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sort -u | head -n 1)
    chmod 755 "$godot_apt"
    mkdir -p "$godot_apt"/{lists,cache/archives}/partial /opt/godot
    touch "$godot_apt/status"
    echo "deb $godot_mirror forky main" >"$godot_apt/sources.list"
    godot_options=(
        -qq -o "Dir::Etc::sourcelist=$godot_apt/sources.list" -o Dir::Etc::sourceparts=-
        -o "Dir::State::lists=$godot_apt/lists" -o "Dir::State::status=$godot_apt/status"
        -o "Dir::Cache=$godot_apt/cache" -o Acquire::Languages=none
    )
    apt-get "${godot_options[@]}" update
    apt-get "${godot_options[@]}" install -y --download-only --no-install-recommends godot
    for package in "$godot_apt"/cache/archives/*.deb; do dpkg-deb -x "$package" /opt/godot; done
    rm -rf "$godot_apt"
    cat >/usr/local/bin/godot <<'SCRIPT'
#!/bin/sh
lib=/opt/godot/usr/lib/x86_64-linux-gnu
exec $lib/ld-linux-x86-64.so.2 --library-path $lib:$lib/pulseaudio /opt/godot/usr/bin/godot "$@"
SCRIPT
    chmod +x /usr/local/bin/godot
) fi
