//! Git's patterns for paths. A match never backtracks, so no pattern can make it slow.

/// One step of a pattern.
enum Step {
    Byte(u8),
    /// Any byte but `/` that is in one of these ranges, or with `true`, in none.
    Class(Vec<(u8, u8)>, bool),
    /// `*`: any bytes but `/`.
    Name,
    /// `**/`: any folders, or none.
    Folders,
    /// A last `**`.
    Anything,
}

/// The classes that are written like `[:digit:]`, each as the ends of its ranges.
const NAMED: [(&str, &str); 12] = [
    ("alnum", "09AZaz"),
    ("alpha", "AZaz"),
    ("blank", "  \t\t"),
    ("cntrl", "\0\x1f\x7f\x7f"),
    ("digit", "09"),
    ("graph", "!~"),
    ("lower", "az"),
    ("print", " ~"),
    ("punct", "!/:@[`{~"),
    ("space", "  \t\n\r\r"),
    ("upper", "AZ"),
    ("xdigit", "09AFaf"),
];

pub struct Pattern {
    steps: Vec<Step>,
    /// With no `/` in it, it is for a file's name at any depth.
    is_for_name: bool,
}

impl Pattern {
    /// `None` for one that can match no file: it is malformed, negated, or for folders.
    pub fn new(text: &[u8]) -> Option<Self> {
        if text.starts_with(b"!") || text.ends_with(b"/") {
            return None;
        }
        let is_for_name = !text.contains(&b'/');
        let (mut steps, mut rest) = (Vec::new(), text.strip_prefix(b"/").unwrap_or(text));
        // Git compares a literal start on its own, so what follows counts as starting a name.
        let mut is_literal = true;
        while let [first, after @ ..] = rest {
            let step;
            (step, rest) = match first {
                b'\\' => after.split_first().map(|(byte, rest)| (Step::Byte(*byte), rest))?,
                b'?' => (Step::Class(Vec::new(), true), after),
                b'[' => class(after)?,
                b'*' => {
                    let more = after.iter().take_while(|it| **it == b'*').count();
                    let starts_name = is_literal
                        || matches!(steps.last(), Some(Step::Byte(b'/') | Step::Folders));
                    match &after[more..] {
                        [] if more > 0 && starts_name => (Step::Anything, &[][..]),
                        [b'/', rest @ ..] if more > 0 && starts_name => (Step::Folders, rest),
                        rest => (Step::Name, rest),
                    }
                }
                byte => (Step::Byte(*byte), after),
            };
            is_literal &= !b"\\?[*".contains(first);
            steps.push(step);
        }
        Some(Self { steps, is_for_name })
    }

    /// `path` starts at the folder of the pattern's file.
    pub fn matches(&self, path: &[u8]) -> bool {
        let name = path.rsplit(|byte| *byte == b'/').next().filter(|_| self.is_for_name);
        let path = name.unwrap_or(path);
        // Where in the path the steps so far can end, in order.
        let mut ends = vec![0];
        for step in &self.steps {
            let Some(&first) = ends.first() else { return false };
            let mut advance = |fits: &dyn Fn(u8) -> bool| {
                ends.retain(|at| path.get(*at).is_some_and(|byte| fits(*byte)));
                ends.iter_mut().for_each(|at| *at += 1);
            };
            match step {
                Step::Byte(wanted) => advance(&|byte| byte == *wanted),
                Step::Class(ranges, is_negated) => advance(&|byte| {
                    byte != b'/'
                        && ranges.iter().any(|it| (it.0..=it.1).contains(&byte)) != *is_negated
                }),
                Step::Anything => return true,
                Step::Name | Step::Folders => {
                    let mut next = vec![first];
                    for at in first + 1..=path.len() {
                        let is_reached = match step {
                            Step::Name => path[at - 1] != b'/' && next.last() == Some(&(at - 1)),
                            _ => path[at - 1] == b'/',
                        };
                        next.extend((is_reached || ends.binary_search(&at).is_ok()).then_some(at));
                    }
                    ends = next;
                }
            }
        }
        ends.last() == Some(&path.len())
    }
}

/// The class whose `[` has been read, and what follows its `]`.
fn class(text: &[u8]) -> Option<(Step, &[u8])> {
    fn member(text: &[u8]) -> Option<(u8, &[u8])> {
        text.strip_prefix(b"\\").unwrap_or(text).split_first().map(|(byte, rest)| (*byte, rest))
    }
    fn named(text: &[u8]) -> Option<(&[u8], &[u8])> {
        let text = text.strip_prefix(b"[:")?;
        let (name, rest) = text.split_at(text.iter().position(|it| *it == b']')?);
        Some((name.strip_suffix(b":")?, &rest[1..]))
    }
    let is_negated = matches!(text, [b'!' | b'^', ..]);
    let (mut ranges, mut rest) = (Vec::new(), &text[usize::from(is_negated)..]);
    loop {
        if let Some((name, after)) = named(rest) {
            let (_, ends) = NAMED.iter().find(|it| it.0.as_bytes() == name)?;
            ranges.extend(ends.as_bytes().as_chunks::<2>().0.iter().map(|[from, to]| (*from, *to)));
            rest = after;
        } else {
            let from;
            (from, rest) = member(rest)?;
            ranges.push((from, from));
            if let Some(after) = rest.strip_prefix(b"-").filter(|it| !it.starts_with(b"]")) {
                let to;
                (to, rest) = member(after)?;
                ranges.push((from, to));
            }
        }
        if let Some(rest) = rest.strip_prefix(b"]") {
            return Some((Step::Class(ranges, is_negated), rest));
        }
    }
}
