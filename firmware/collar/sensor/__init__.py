# The MPU-6050, and the sampler that turns any sensor's FIFO into whole seconds.
