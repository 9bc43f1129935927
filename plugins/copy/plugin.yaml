name: copy
version: 0.1.0
description: Trees of files, copies and moves on this machine
