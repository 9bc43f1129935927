package main

numbers_ := [
	abs(-2), round(2.5), ceil(1.2), floor(-1.2), sum(input.list), product(input.list),
	max(input.list), min({3, 2}), numbers.range(3, 1), to_number("1e3") == 1000, to_number(null), to_number("0644") + 0,
	bits.and(6, 3), bits.lsh(1, 4), units.parse("500m"), units.parse_bytes("1Gi"),
]

collections := [
	array.concat([1], [2]), array.slice(input.list, -1, 2), array.reverse(input.list),
	array.flatten([[1, [2]], 3]), sort([2, "a", null, 1]), union({{1}, {2}}),
	intersection({{1, 2}, {2}}), graph.reachable({"a": ["b"], "b": [], "c": []}, ["a"]),
]

objects := [
	object.get(input, ["flags", "other"], 4), object.get(input, ["list", 0], 4),
	object.keys(input.flags), object.union({"a": {"b": 1}}, {"a": {"c": 1}}),
	object.remove(input.flags, ["on"]), object.filter(input.flags, {"on"}),
	object.subset(input, {"flags": {"on": true}}), json.filter(input, ["flags/on"]),
	json.patch({"a": 1}, [{"op": "add", "path": "/b", "value": 2}]),
]

encodings := [
	base64.encode("hi?"), base64.decode("aGk="), base64url.encode("hi?>"), hex.encode("hi"),
	json.marshal(input.flags), json.unmarshal(`{"a": [1]}`), json.is_valid("{"),
	yaml.unmarshal("a: [1, b]"), yaml.marshal({"a": 1}), urlquery.encode("a b&é~*"),
	urlquery.decode("a+b%26"), urlquery.encode_object({"b": ["1", "2"], "a": "x y"}),
	urlquery.decode_object("a=1&a=2&b"), crypto.md5("a"), crypto.sha1("a"), crypto.sha256("a"),
]

networks := [
	net.cidr_contains("10.0.0.0/8", "10.1.2.3"), net.cidr_contains("10.0.0.0/16", "10.0.0.0/8"),
	net.cidr_contains("::ffff:10.0.0.0/104", "10.1.1.1"), net.cidr_contains("10.0.0.0/8", "::ffff:10.1.0.0/112"),
	net.cidr_intersects("10.0.0.0/16", "10.0.0.0/8"), net.cidr_contains("fd00::/8", "10.0.0.1"),
	net.cidr_is_valid("10.0.0.1"), net.cidr_expand("10.0.0.1/30"),
]

versions := [semver.compare("1.2.3", "1.10.0"), semver.is_valid("1.2"), type_name(set())]

bad_count := count(input.three)
bad_number := to_number(input.text)
bad_json := json.unmarshal(input.text)
bad_range := net.cidr_contains(input.text, "10.0.0.1")
bad_escape := urlquery.decode("%zz")
no_maximum := max(input.empty)
