million: 1000000
half: 0.5
nothing: null
list: [1, two, null, {a: 1}]
nested: {a: {b: c}, "off": false, empty: {}}
kinds: {a: null, b: false, c: 0, d: "", e: [], f: {}, g: true, h: 2, i: x, j: [1], k: {z: 1}, l: {z: null}}
order: {a10: 1, a2: 1, a02: 1, A: 1, _x: 1, "1": 1, "10": 1, "9": 1, a-b: 1, a.b: 1, ab: 1, a1-: 1, é: 1, "": 1, "<<": 1, "y": 1}
numbers: [1.5, 1234567.5, 1e21, 1e20, 1e-7, 0.00001, -3, 12345678901234567890, 9007199254740993]
texts: ["", " a", "a ", "a: b", "a:", "a #b", "a#b", "- a", "-a", "-", "?", "---", "~", "null", "yes", "No", "1", "1.0", "0x1f", "0o7", "1e3", "1_000", "1:20", "12:60", "2001-01-01", "2001-1-1 10:00:00", "2001-13-01", ".inf", ".5", "+", "=", "<<", "a\nb", "a\n", "a\n\n", "\n", "\na", " a\nb", "a \nb", "a\n b", "a\nb ", "a\tb", "a\n\tb", "a\r\nb", "it's", "'", "\"", "é", "😀", "\u00a0", "a\u2028b", "\e", "*a", "{a}", "a,b", "[", "%", "@", "1.2.3", "100m", "0b11", "08"]
long:
  plain: aaaaaaaaaa bbbbbbbbbb cccccccccc dddddddddd eeeeeeeeee ffffffffff gggggggggg hhhhhhhhhh  iiiiiiiiii jjjjjjjjjj k
  single: "aaaaaaaaaa: bbbbbbbbbb cccccccccc dddddddddd eeeeeeeeee ffffffffff ggggg'ggggg hhhhhhhhhh iiiiiiiiii jjjjjjjjjj k"
  double: ["aaaaaaaaaa\tbbbbbbbbbb cccccccccc dddddddddd eeeeeeeeee ffffffffff gggggggggg hhhhhhhhhh  iiiiiiiiii jjjjjjjjjj k"]
  "two\nlines": [[1, [2]], {a: [1], b: "x\ny"}]
  kkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkk: {a: b, c: d}
names: [firstName, FirstName, HTTPServer, NoHTTPS, GO_PATH, GO PATH, GO-PATH, http2xx, HTTP20xOK, Duration2m3s, Bld4Floor3rd, _complex__case_, some-words, a.b c, v1, ÄbcÜ, ABC, a1B, x__, "", k8sAPI]
versions: [0.0.3, 0.2.5, 1.2.0, 1.2.3, v1.2.4, "1.3", 2.0.0, 1.2.3-rc.1, 1.30.5-gke.1, 1.2.3+b]
ranges: ["1.2.3", "1.2", "1.x", "*", "!=1.2", "!=1.2.3", ">1.2", ">1", ">= 1.2.3", "<1.3", "<=1.2", "<=1", "~1.2.3", "~1", "~>0.2", "^1.2", "^0.2.3", "^0.0.3", "^0", "1.2 - 1.3", ">=1.2.3-0", ">=1.2.0-0, <2", "<1.2 || >=2", "=v1.2.4", ">=1.2.x-0 <1.31-0"]
