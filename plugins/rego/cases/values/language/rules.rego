package main

default fallback := "none"
fallback := "some" if input.no

chain := 1 if input.no
else := 2 if input.missing
else := 3

undefined_first := input.missing if input.three
else := 2

default label(_) := "other"
label(1) := "one"
label([x, x]) := "twins"
label({"name": name}) := name
labels := [label(1), label([2, 2]), label([2, 3]), label({"name": "n"})]

same(x, x) := true
sameness := [y | some y in input.list; same(y, 2)]
refuses(_) := false
refused := refuses(1)

agreed := 3
agreed := input.three

names contains pod.name if some pod in input.pods
names contains "fixed"
none contains x if some x in input.empty
ports[pod.name] := pod.ports if some pod in input.pods
holds[x] if some x in ["p", "q"]
grouped[pod.name].ports contains port if { some pod in input.pods; some port in pod.ports }
grouped.a.first := true
limits.cpu.most := 4
limits.memory["most"] := 8
looked_up := [k | limits[k].most > 5]
