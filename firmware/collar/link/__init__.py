# Talking to a host: the protocol, its commands, and the transports that carry them.
