//! Functions of text. A character is a grapheme cluster.

use unicode_segmentation::UnicodeSegmentation;

use super::Shape::{Bool, List, Num, Text};
use super::{Call, Function, OrInvalid, Unknowns, function, text_list, texts};
use crate::error::{Outcome, invalid};
use crate::{Data, Type, Value, limits};

pub const ALL: &[Function] = &[
    function("chomp", &[Text], Text, |call| Ok(call.text(0).trim_end_matches(['\r', '\n']).into())),
    function("endswith", &[Text, Text], Bool, |call| {
        Ok(call.text(0).ends_with(call.text(1)).into())
    }),
    function("indent", &[Num, Text], Text, indent),
    function("join", &[Text], Text, join).rest(List(&Text)),
    function("lower", &[Text], Text, |call| {
        Ok(call.text(0).chars().map(lower).collect::<String>().into())
    }),
    function("split", &[Text, Text], List(&Text), split),
    function("startswith", &[Text, Text], Bool, starts_with).unknowns(Unknowns::All),
    function("strcontains", &[Text, Text], Bool, |call| {
        Ok(call.text(0).contains(call.text(1)).into())
    }),
    function("strrev", &[Text], Text, |call| {
        Ok(call.text(0).graphemes(true).rev().collect::<String>().into())
    }),
    function("substr", &[Text, Num, Num], Text, substring),
    function("title", &[Text], Text, title),
    function("trim", &[Text, Text], Text, |call| {
        Ok(call.text(0).trim_matches(|it| call.text(1).contains(it)).into())
    }),
    function("trimprefix", &[Text, Text], Text, |call| {
        Ok(call.text(0).strip_prefix(call.text(1)).unwrap_or(call.text(0)).into())
    }),
    function("trimspace", &[Text], Text, |call| Ok(call.text(0).trim().into())),
    function("trimsuffix", &[Text, Text], Text, |call| {
        Ok(call.text(0).strip_suffix(call.text(1)).unwrap_or(call.text(0)).into())
    }),
    function("upper", &[Text], Text, |call| {
        Ok(call.text(0).chars().map(upper).collect::<String>().into())
    }),
];

/// Go changes one letter into one letter, so `ß` stays.
fn upper(letter: char) -> char {
    let mut capital = letter.to_uppercase();
    if capital.len() == 1 { capital.next().unwrap_or(letter) } else { letter }
}

fn lower(letter: char) -> char {
    letter.to_lowercase().next().unwrap_or(letter)
}

fn title(call: &Call<'_>) -> Outcome {
    let mut starts_word = true;
    let letters = call.text(0).chars().map(|letter| {
        let separates = letter.is_whitespace()
            || letter.is_ascii() && !letter.is_alphanumeric() && letter != '_';
        if std::mem::replace(&mut starts_word, separates) { upper(letter) } else { letter }
    });
    Ok(letters.collect::<String>().into())
}

fn indent(call: &Call<'_>) -> Outcome {
    let spaces =
        u64::try_from(call.integer(0)?).ok().or_invalid("the indent cannot be negative")?;
    let spaces = usize::try_from(spaces).unwrap_or(usize::MAX);
    limits::check_text(spaces.saturating_mul(call.text(1).matches('\n').count().max(1)))?;
    Ok(call.text(1).replace('\n', &format!("\n{}", " ".repeat(spaces))).into())
}

fn join(call: &Call<'_>) -> Outcome {
    if call.arguments.len() < 2 {
        return invalid("at least one list is required");
    }
    let parts = call.arguments[1..].iter().map(texts).collect::<Outcome<Vec<_>>>()?.concat();
    let separator = call.text(0);
    limits::check_text(
        parts.iter().fold(0, |sum, it| (it.len() + separator.len()).saturating_add(sum)),
    )?;
    Ok(parts.join(separator).into())
}

fn split(call: &Call<'_>) -> Outcome {
    let (separator, text) = (call.text(0), call.text(1));
    limits::check_elements(text.matches(separator).count())?;
    Ok(match separator {
        "" => text_list(text.split_inclusive(|_| true)),
        _ => text_list(text.split(separator)),
    })
}

fn starts_with(call: &Call<'_>) -> Outcome {
    Ok(match (call[0].data(), call[1].as_str()) {
        (Data::String(text), Some(prefix)) => text.starts_with(prefix).into(),
        (Data::Unknown(text), Some(prefix)) if text.prefix.len() >= prefix.len() => {
            text.prefix.starts_with(prefix).into()
        }
        _ => Value::unknown_not_null(Type::Bool),
    })
}

fn substring(call: &Call<'_>) -> Outcome {
    let (text, mut offset, length) = (call.text(0), call.integer(1)?, call.integer(2)?);
    let from_end = offset < 0;
    if from_end {
        offset = (offset + text.graphemes(true).count() as i64).max(0);
    }
    // Terraform overlooks a length of 0 when it counts from the end.
    let length =
        usize::try_from(length).ok().filter(|it| *it > 0 || !from_end).unwrap_or(usize::MAX);
    let letters = text.graphemes(true).skip(usize::try_from(offset).unwrap_or(usize::MAX));
    Ok(letters.take(length).collect::<String>().into())
}
