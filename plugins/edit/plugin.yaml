name: edit
version: 0.1.0
description: Lines and blocks in files that something else owns
