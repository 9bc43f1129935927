package lib.two

value := input.three
