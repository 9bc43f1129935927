# Input on either side of what OPA refuses. A call that is undefined leaves its key out.
package main

malformed_patterns := {pattern: regex.is_valid(pattern) |
	some pattern in [
		`\1`, `\18`, `\p{Foo}`, `(?-)a`, `(?z)a`, `(?`, `(?--i)a`, `(?P<>a)`, `(?P<a`, `\C`, `a{2,1}`, `*a`,
		`(?=a)`, `(`, `)`, `[a`, `[z-a]`, `\y`, `a\`, `\xZZ`, `\x{}`, `[\b]`, `a{99999999999}`,
	]
}

undefined_matches := [found | some pattern in ["(", "a"]; found := regex.match(pattern, "a")]

go_escapes := {pattern: regex.find_n(pattern, "a\nα\u00008", -1) |
	some pattern in [`\012`, `\12`, `\08`, `[\141-\142]`, `\p{^Greek}`, `\P{^Greek}`, `\p{LC}`]
}

yaml_texts := [
	"a: 1\n---\nb: [", "a: 1\na: 2", "a: !foo b", "a: [1,\n2]", "a: [yes, 010]", "1: a", "", "a: |\n b",
	"x: &x {a: 1}\nb: {<<: *x}", "a: !!binary aGk=", "a: [", "a: b: c", "a: .inf", "a: *x", "{[a]: b}",
	"<<: 1", "a: !!int b", "a: !!binary '!'", "&a [*a]",
]

yaml_values := {text: yaml.unmarshal(text) | some text in yaml_texts}

yaml_validity := {text: yaml.is_valid(text) | some text in yaml_texts}

json_values := {text: json.unmarshal(text) | some text in ["{", "1 2", `{"a": 1, "a": 2}`]}

json_validity := {text: json.is_valid(text) | some text in ["{", "1 2", "1e999", `"\ud800"`]}

url_base64 := {text: base64url.decode(text) | some text in ["aGk", "aGk=", "aGl=", "aG\nk=", "a", "+w=="]}

version_texts := [
	"v1.0.0", "01.0.0", "1.0.0-01", "1.0.0-2", "1.0.0-10", "1.0.0-a", "1.0.0-a.1", "1.0.0+b", "1.10.0",
	"1.0", "1.0.0.0", "1.0.0-a..b", "1.0.0-é", "V1.0.0", "1.0.x",
]

version_order := {a: {b: semver.compare(a, b) | some b in version_texts; a != b} | some a in version_texts}

version_validity := {text: semver.is_valid(text) | some text in version_texts}

quantities := {text: units.parse(text) | some text in ["1.", "1.Gi", "1.e3", ".Gi", ".5Gi", "007Mi", "+1k", "1e3", "1mi", "1x"]}

sizes := {text: units.parse_bytes(text) | some text in ["1b", "+1kb", "01kb", "1.kb"]}

quotients := [x | some pair in [[4, 0], [4, 0.0], [4, 2]]; x := pair[0] / pair[1]]

remainders := [x | some pair in [[4, 0], [4.5, 2], [5, 2]]; x := pair[0] % pair[1]]
