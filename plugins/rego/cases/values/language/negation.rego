package main

is_one(1)

never if input.no

not_argument if not startswith(input.missing, "a")
not_wrong_type if not startswith(input.three, "a")
not_equal if not input.missing == 1
not_unified if not input.missing = 1
not_unequal if not input.missing != 1
not_greater if not input.missing > 1
not_in if not input.missing in {1}
not_inner_call if not count(input.missing) == 0
not_inner_index if not input.flags[input.missing]
not_inner_array if not [input.missing] == [1]
not_function if not is_one(input.missing)
not_function_value if not is_one(input.three)
not_rule_argument if not is_boolean(never)
not_path if not input.missing.deeper[0]
not_false if not input.no
not_null if not input.nothing
not_sum if not input.text + 1
not_output if not count(input.list, 2)
not_bound_later := [x | not x = 1; x = input.list[_]]
