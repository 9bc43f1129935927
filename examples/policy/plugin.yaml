name: careful
version: 0.1.0
description: Keeps keys private, and denies a run that deletes many things
policy: {}
