package main

import data.lib.one as lib
import input.flags

describe(x) := "number" if is_number(x)

seen contains lib.value
kinds := [describe(1), describe([2, 3])]
imported_input := flags.on
whole_package := data.lib.one
every_package := {name: value | value := data.lib[name].value}
missing := data.lib.three.value
