// What each file's `+`, `%` and `std` stand for. This file is not itself rewritten.
local isString = std.isString, isArray = std.isArray, isObject = std.isObject;
local native(name) = std.native('saltern.' + name);
local spell = native('spell'), mark = native('mark'), unmark = native('unmark');
local fill = native('format'), keysOf = native('formatKeys'), spend = native('spend');

local maxValues = 2000000, maxDepth = 100;

local text(value) = if isString(value) then value else spell(value);
local add(a, b) = if isString(a) == isString(b) then a + b else text(a) + text(b);
local format(str, vals) =
  if isObject(vals) then
    // A native function would evaluate all fields, and `vals` is often `self`.
    fill(str, { [key]: vals[key] for key in keysOf(str) if key in vals })
  else
    fill(str, if isArray(vals) then vals else [vals]);
local mod(a, b) = if isString(a) then format(a, b) else a % b;

local limited(name, size) =
  if std.isNumber(size) && size > maxValues then
    error 'std.%s would make more than %d values' % [name, maxValues]
  else size;

// Shared parts count each time, so a few lines can stand for more than fits in memory.
local count(depth) =
  local countInner = count(depth + 1);
  function(before, value)
    local items = if isArray(value) then value else std.objectValues(value);
    local total = before + std.length(items);
    if total > maxValues then error 'the result has more than %d values' % maxValues
    else if depth > maxDepth then error 'the result nests more than %d levels deep' % maxDepth
    else std.foldl(countInner, std.filter(isArray, items) + std.filter(isObject, items), total);
local countAll = count(0);
local bounded(value) = assert countAll(0, [value]) > 0; value;

{
  add:: add,
  sum(first, rest):: std.foldl(add, rest, first),
  mod:: mod,
  // A `tailstrict` call takes no frame, so only a count ends a loop of them.
  counted(func):: assert spend(); func,
  bounded:: bounded,

  std:: std {
    toString(a):: text(a),
    format:: format,
    mod:: mod,

    escapeStringJson(str_):: std.escapeStringJson(text(str_)),
    escapeStringPython(str):: std.escapeStringPython(text(str)),
    escapeStringBash(str_):: std.escapeStringBash(text(str_)),
    escapeStringDollars(str_):: std.escapeStringDollars(text(str_)),
    escapeStringXML(str_):: std.escapeStringXML(text(str_)),

    local marked(value) = mark(bounded(value)),
    manifestJsonEx(value, indent, newline='\n', key_val_sep=': ')::
      unmark(std.manifestJsonEx(marked(value), indent, newline, key_val_sep)),
    manifestYamlDoc(value, indent_array_in_object=false, quote_keys=true)::
      unmark(std.manifestYamlDoc(marked(value), indent_array_in_object, quote_keys)),
    manifestYamlStream(value, indent_array_in_object=false, c_document_end=true, quote_keys=true)::
      unmark(std.manifestYamlStream(marked(value), indent_array_in_object, c_document_end, quote_keys)),
    manifestTomlEx(value, indent):: unmark(std.manifestTomlEx(marked(value), indent)),
    manifestIni(ini):: unmark(std.manifestIni(marked(ini { sections::: super.sections }))),
    manifestPython(v):: unmark(std.manifestPython(marked(v))),
    manifestPythonVars(conf):: unmark(std.manifestPythonVars(marked(conf))),
    manifestXmlJsonml(value):: unmark(std.manifestXmlJsonml(marked(value))),

    // In `jsonnet` these take a string as the array of its characters.
    local items(arr) = if isString(arr) then std.stringChars(arr) else arr,
    local same(x) = x,
    foldl(func, arr, init):: std.foldl(func, items(arr), init),
    foldr(func, arr, init):: std.foldr(func, items(arr), init),
    sort(arr, keyF=same):: std.sort(items(arr), keyF),
    uniq(arr, keyF=same):: std.uniq(items(arr), keyF),
    set(arr, keyF=same):: std.set(items(arr), keyF),
    setInter(a, b, keyF=same):: std.setInter(items(a), items(b), keyF),
    setMember(x, arr, keyF=same):: std.setMember(x, items(arr), keyF),
    // And these an array of characters as a string.
    local letters(chars) =
      if isArray(chars) then std.join('', [c for c in chars if isString(c) && std.length(c) == 1])
      else chars,
    stripChars(str, chars):: std.stripChars(str, letters(chars)),
    lstripChars(str, chars):: std.lstripChars(str, letters(chars)),
    rstripChars(str, chars):: std.rstripChars(str, letters(chars)),
    // The library has another name for `arr`.
    find(value, arr):: std.find(value, arr),

    makeArray(sz, func):: std.makeArray(limited('makeArray', sz), func),
    range(from, to):: assert limited('range', to - from) != null; std.range(from, to),
    repeat(what, count)::
      assert limited('repeat', std.length(what) * count) != null; std.repeat(what, count),
  },
}
