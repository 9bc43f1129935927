package main

shadowed := 5

shadowing := [shadowed | some shadowed in input.list]
zero := 0
rule_as_index := [y | y := input.list[zero]]
reordered := y if { y > 1; y = x + 1; x = input.three }
both_sides := [x, y, z] if { [x, y] = [1, z]; z = 2 }
crossed := [x, y] if [x, 2] = [y, y]
objects := [x, y] if { {"a": x, "b": 2} = {"b": y, "a": 1} }
captured := found if { found = [x | x = input.list[i]]; i = 1 }
own_name := name if name := [name | name = input.pods[_].name]
output := n if count(input.list, n)
assigned_false if { x := input.no; x == false }
replaced_part := x if x := input.flags with input.flags.deep.er as 1
size := count(input.list)
replaced_input := [a, size] if a := size with input as {"list": []}
double := size * 2
replaced_rule := [a, double] if a := double with size as 10
replaced_loop := [[x, input.three] | x := input.list[_] with input.list as [7, 8]]
arithmetic := [input.three / 2, input.three % 2, 2 + (3 * 4), 7 - 2 - 1, input.half * 2, -input.three]
bad_arithmetic := [x | some y in [input.nothing, input.text, 0, 2]; x := 6 / y]
sets := [{1, 2} - {1}, {1, 2} & {2, 3}, ({1} | {2}), {1, 1.0}]
ordering := [input.nothing < 1, input.text > 1, input.list < input.flags, 1 == 1.0]
keyword_fields := [it.in, it.default, it.contains] if it := {"in": 1, "default": 2, "contains": 3}
left_to_comprehensions := found if { some i; found := [[x | x := input.list[i]], [i | input.pods[i]]] }
outer_until_declared := found if { x := 1; found := [[y, x] | y := x; x := input.list[x]] }
