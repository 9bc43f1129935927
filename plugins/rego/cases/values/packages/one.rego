package lib.one

value := 1

unset if input.no

twice(x) := (x * 2) * value
