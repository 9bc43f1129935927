package main

over_null := [x | some x in input.nothing]
over_text := [x | x := input.text[_]]
over_set := [[k, v] | some k, v in {"b", "a"}]
true_keys := [k | input.flags[k]]
all_values := [v | v := input.flags[_]]
joined := [[i, j] | input.list[i] == input.nested[_][j]]
used_before_bound := [i | i < input.list[i]]
destructured := [name | some {"name": name, "ports": [_, _]} in input.pods]
set_pattern := [x | {{"a": 1}, {"a": 2}, {"b": 3}}[{"a": x}]]
by_name := {pod.name: count(pod.ports) | some pod in input.pods}
paths := {path | walk(input.nested, [path, 3])}
leaves := {value | [_, value] := walk(input.pods); is_number(value)}
every_holds if every x in input.list { x > 0 }
every_fails if every x in input.list { x > 1 }
every_empty if every x in input.empty { x > 1 }
every_scalar if every x in input.text { x > 1 }
every_missing if every x in input.missing { x > 1 }
every_key if every i, x in input.list { x == i + 1 }
every_search if every row in input.nested { row[_] > 1 }
membership := [1 in input.list, 1 in input.text, true in input.flags, (0, 1 in input.list)]
undefined_head := [input.missing | true]
