//! Values that are drawn once, and then kept. Each is its resource's output `value`.

use base64::Engine;
use base64::engine::general_purpose::{GeneralPurpose, NO_PAD};
use saltern_sdk::protocol::state::{Description, Plan};
use saltern_sdk::{Module, Problem, Reader, Result, Spec, Value, Writer};

use crate::chance::Chance;
use crate::recorded;

const LONGEST: usize = 1 << 20;
const BCRYPT_COST: u32 = 10;

const MANNERS: &str = "barely boldly briskly calmly deeply deftly duly easily evenly fairly firmly \
    fondly freely gently gladly highly justly keenly kindly lightly loudly mildly nearly neatly \
    nicely openly partly plainly proudly purely quickly quietly rarely richly safely simply slowly \
    softly surely swiftly truly vastly warmly widely wisely";
const QUALITIES: &str = "able agile amber ample bold brave bright brisk calm civil clear clever cosy \
    crisp curious daring deft eager early easy fair fancy fine firm fleet fond frank free fresh \
    gentle glad golden grand happy hardy honest humble jolly keen kind lively loyal lucky mellow \
    merry mighty modest neat nimble noble patient plucky polite proud quick quiet rapid ready \
    robust rosy sharp shiny sleek smart snug solid steady sturdy sunny swift tidy upbeat vivid warm \
    wise witty";
const ANIMALS: &str = "alpaca ant badger bat bear beaver bee bison boar camel carp cat cobra cod colt \
    crab crane crow deer dingo dove duck eagle eel egret elk emu falcon ferret finch fox frog gecko \
    goat goose gull hare hawk heron horse ibex ibis jackal jay koala lamb lark lemur lion llama \
    lynx marten mink mole moose moth mouse mule newt otter owl panda perch pike pony puma quail \
    rabbit raven robin salmon seal shrew sloth snail stoat stork swan tapir tiger toad trout turtle \
    vole walrus whale wolf wombat wren yak zebra";

trait Drawn {
    fn check(&self) -> Result<()>;
    fn draw(&self, chance: &mut Chance) -> Value;

    /// Gives the outputs that are made from a new value.
    fn derive(&self, _value: &Value, _host: &Writer) {}
}

macro_rules! modules {
    ($($kind:ty),*) => {$(
        impl Module for $kind {
            fn describe(&self, _: &Reader) -> Result<Description> {
                self.check().map(|()| Description::default())
            }

            fn plan(&self, host: &Reader) -> Result<Plan> {
                Ok(recorded::plan(self, host, "value"))
            }

            fn apply(&self, host: &Writer) -> Result<()> {
                if host.recall::<Value>("value").is_none() {
                    let value = self.draw(&mut Chance::default());
                    self.derive(&value, host);
                    host.output("value", value);
                }
                Ok(())
            }

            fn delete(&self, _: &Writer) -> Result<()> {
                Ok(())
            }
        }
    )*};
}

modules!(Bytes, Integer, Name, Shuffle, Text);

fn check_length(length: usize) -> Result<()> {
    match length {
        1..=LONGEST => Ok(()),
        _ => Err(Problem::new(format!("`length` must be from 1 to {LONGEST}")).field("/length")),
    }
}

/// Random bytes. Its output `value` has them in hex, and is never shown.
#[derive(Spec)]
#[spec(kind = "random.bytes", secret_outputs)]
pub struct Bytes {
    /// How many.
    #[spec(replace)]
    length: usize,
    /// Anything. A change draws again, as that of any field does.
    #[spec(replace)]
    triggers: Option<Value>,
}

impl Drawn for Bytes {
    fn check(&self) -> Result<()> {
        check_length(self.length)
    }

    fn draw(&self, chance: &mut Chance) -> Value {
        chance.hex(self.length).into()
    }
}

/// A random whole number, as its output `value`.
#[derive(Spec)]
#[spec(kind = "random.integer")]
pub struct Integer {
    /// The least that it can be.
    #[spec(replace)]
    min: i64,
    /// The most.
    #[spec(replace)]
    max: i64,
    /// Anything. A change draws again, as that of any field does.
    #[spec(replace)]
    triggers: Option<Value>,
}

impl Drawn for Integer {
    fn check(&self) -> Result<()> {
        match self.min <= self.max {
            true => Ok(()),
            false => Err(Problem::new("`min` is more than `max`").field("/min")),
        }
    }

    fn draw(&self, chance: &mut Chance) -> Value {
        self.min.wrapping_add_unsigned(chance.up_to(self.max.abs_diff(self.min))).into()
    }
}

/// A random name such as `brisk-otter`, as its output `value`.
#[derive(Spec)]
#[spec(kind = "random.name")]
pub struct Name {
    /// How many words are drawn.
    #[spec(replace)]
    length: usize,
    /// A word to put before them.
    #[spec(replace)]
    prefix: Option<String>,
    /// What goes between the words. Default: `-`.
    #[spec(replace)]
    separator: Option<String>,
    /// Anything. A change draws again, as that of any field does.
    #[spec(replace)]
    triggers: Option<Value>,
}

impl Drawn for Name {
    fn check(&self) -> Result<()> {
        check_length(self.length)
    }

    fn draw(&self, chance: &mut Chance) -> Value {
        let lists = [ANIMALS, QUALITIES, MANNERS].map(|it| Vec::from_iter(it.split(' ')));
        let drawn =
            (0..self.length).rev().filter_map(|left| chance.pick(&lists[left.min(2)]).copied());
        let prefix = self.prefix.as_deref().filter(|it| !it.is_empty());
        let words = Vec::from_iter(prefix.into_iter().chain(drawn));
        words.join(self.separator.as_deref().unwrap_or("-")).into()
    }
}

/// A list in a random order, as its output `value`.
#[derive(Spec)]
#[spec(kind = "random.shuffle")]
pub struct Shuffle {
    /// The list.
    #[spec(replace)]
    items: Vec<Value>,
    /// How many to give. None repeats before all have come. Default: all.
    #[spec(replace)]
    length: Option<usize>,
    /// Anything. A change draws again, as that of any field does.
    #[spec(replace)]
    triggers: Option<Value>,
}

impl Drawn for Shuffle {
    fn check(&self) -> Result<()> {
        self.length.filter(|it| *it > 0).map_or(Ok(()), check_length)
    }

    fn draw(&self, chance: &mut Chance) -> Value {
        let (mut deck, mut dealt) = (self.items.clone(), Vec::new());
        let length = self.length.unwrap_or(deck.len());
        while dealt.len() < length && !deck.is_empty() {
            chance.shuffle(&mut deck);
            dealt.extend(deck.iter().take(length - dealt.len()).cloned());
        }
        dealt.into()
    }
}

/// Random text, such as a password. Its output `value` is never shown.
#[derive(Spec)]
#[spec(kind = "random.text", secret_outputs)]
pub struct Text {
    /// How many characters it has.
    #[spec(replace)]
    length: usize,
    /// Those to draw from. Default: ASCII letters and digits.
    #[spec(replace)]
    characters: Option<String>,
    /// What it must hold.
    #[spec(replace)]
    at_least: Option<Vec<Share>>,
    /// Give its hash too, as the output `bcrypt`.
    #[spec(replace)]
    bcrypt: Option<bool>,
    /// Anything. A change draws again, as that of any field does.
    #[spec(replace)]
    triggers: Option<Value>,
}

#[derive(Spec)]
struct Share {
    /// How many characters.
    count: usize,
    /// Those to draw them from.
    of: String,
}

impl Text {
    fn shares(&self) -> impl Iterator<Item = (usize, &str)> {
        self.at_least.iter().flatten().map(|it| (it.count, it.of.as_str()))
    }

    /// The shares and then the rest, if they fit.
    fn parts(&self) -> Option<Vec<(usize, &str)>> {
        let usual = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
        let rest = self.shares().try_fold(self.length, |left, it| left.checked_sub(it.0))?;
        Some(self.shares().chain([(rest, self.characters.as_deref().unwrap_or(usual))]).collect())
    }
}

impl Drawn for Text {
    fn check(&self) -> Result<()> {
        check_length(self.length)?;
        match self.parts() {
            None => {
                Err(Problem::new("`length` is less than what the text must hold").field("/length"))
            }
            Some(parts) if parts.iter().any(|(count, of)| *count > 0 && of.is_empty()) => {
                Err(Problem::new("there are no characters to draw from").field("/characters"))
            }
            Some(_) => Ok(()),
        }
    }

    fn draw(&self, chance: &mut Chance) -> Value {
        let mut drawn: Vec<char> = Vec::new();
        for (count, of) in self.parts().unwrap_or_default() {
            let characters = Vec::from_iter(of.chars());
            drawn.extend((0..count).filter_map(|_| chance.pick(&characters)));
        }
        chance.shuffle(&mut drawn);
        String::from_iter(drawn).into()
    }

    fn derive(&self, value: &Value, host: &Writer) {
        let Some(text) = value.as_str().filter(|_| self.bcrypt == Some(true)) else { return };
        let mut chance = Chance::default();
        let salt = std::array::from_fn(|_| chance.byte());
        let key = Vec::from_iter(text.bytes().chain([0]).take(72));
        let hash = bcrypt::bcrypt(BCRYPT_COST, salt, &key);
        let base64 = GeneralPurpose::new(&base64::alphabet::BCRYPT, NO_PAD);
        let (salt, hash) = (base64.encode(salt), base64.encode(&hash[..23]));
        host.output("bcrypt", format!("$2a${BCRYPT_COST}${salt}{hash}"));
    }
}
