echo before > block
