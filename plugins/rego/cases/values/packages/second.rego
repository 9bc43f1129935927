package main

import data.lib.one.twice
import data.lib.two as lib

describe([a, b]) := sprintf("pair of %d", [twice(a) + b])

seen contains lib.value
