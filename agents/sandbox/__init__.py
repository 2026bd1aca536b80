"""The parts that a sandbox is built from: back ends, mounts and the network proxy. None of it reads the database."""
