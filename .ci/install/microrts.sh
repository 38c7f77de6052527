# The Java client and the microRTS bot. The tests fetch the engine themselves.
java_packages=(
    default-jdk-headless libgrpc-java libprotobuf-java libprotobuf-dev protobuf-compiler
    protobuf-compiler-grpc-java-plugin libnetty-java libperfmark-java libguava-java libgoogle-gson-java
    libgeronimo-annotation-1.3-spec-java libnetty-tcnative-java
)
dpkg -s "${java_packages[@]}" >/dev/null 2>&1 || apt-get install -y --no-install-recommends "${java_packages[@]}"
