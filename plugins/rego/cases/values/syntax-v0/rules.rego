package main

import future.keywords.in

default allowed = false

allowed { input.three == 3 }

names[name] { name = input.pods[_].name }

sizes[name] = count(ports) { input.pods[i].name = name; input.pods[i].ports = ports }

either { input.no } { input.three }

grade(n) = "high" { n > 2 } else = "low" { true }

grades = [grade(n) | some n in input.list]

deprecated = [any([false, true]), all([false, true]), re_match("^a", input.text), set_diff({1, 2}, {1})]

by_name = [plus(1, 2), minus(3, 1), gt(2, 1), equal(1, 1)]

tags.fixed { true }
