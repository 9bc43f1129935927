password: example-only-password
