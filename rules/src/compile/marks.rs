//! The marks around a name: `~!#name@bits(conditions).lanes`.

use crate::{Condition, suggestion};
use rdnac_nir::Flags;
use strum::VariantNames;

#[derive(Default)]
pub struct Marks<'a> {
    pub name: &'a str,
    pub constant: bool,
    pub bits: Option<u8>,
    pub condition: Option<Condition>,
    /// What a search refuses: on this node alone, and on everything below it too.
    pub refuses: Flags,
    pub refuses_below: Flags,
    /// What a replacement adds.
    pub adds: Flags,
    pub lanes: Vec<u8>,
}

impl<'a> Marks<'a> {
    pub fn parse(text: &'a str) -> Result<Marks<'a>, String> {
        let mut marks = Marks::default();
        let text = text.trim();
        let rest = text.trim_start_matches(['~', '!', '#']);
        let prefix = &text[..text.len() - rest.len()];
        marks.constant = prefix.contains('#');
        marks.refuses_below.set(Flags::EXACT | Flags::INVARIANT, prefix.contains('~'));
        marks.adds.set(Flags::EXACT, prefix.contains('!'));

        // A literal with a width, as in '1.0@32', has a point that is not a swizzle.
        let swizzled = rest
            .rsplit_once('.')
            .filter(|(_, lanes)| !lanes.is_empty() && lanes.bytes().all(|c| c.is_ascii_lowercase()));
        let (rest, lanes) = swizzled.unwrap_or((rest, ""));
        let lane = |letter| "xyzw".find(letter).or("abcd".find(letter)).map(|lane| lane as u8);
        let parsed = lanes.chars().map(lane).collect::<Option<Vec<u8>>>().filter(|lanes| lanes.len() <= 4);
        marks.lanes = parsed.ok_or(format!("`.{lanes}` is not a swizzle of up to four of x, y, z and w"))?;

        let (rest, conditions) = match rest.split_once('(') {
            Some((rest, list)) => (rest, list.strip_suffix(')').ok_or("expected `)` after the conditions")?),
            None => (rest, ""),
        };
        conditions.split(',').map(str::trim).try_for_each(|word| marks.add(word))?;

        let (name, bits) = rest.split_once('@').map_or((rest, None), |(name, bits)| (name, Some(bits)));
        let width = |bits: &str| bits.parse().ok().filter(|bits| matches!(bits, 1 | 8 | 16 | 32 | 64));
        marks.bits = bits.map(|bits| width(bits).ok_or(format!("`@{bits}` is not 1, 8, 16, 32 or 64"))).transpose()?;
        marks.name = name;
        Ok(marks)
    }

    fn add(&mut self, word: &str) -> Result<(), String> {
        match word {
            "" | "many-comm-expr" => {}
            "nsz" => self.refuses |= Flags::PRESERVE_SZ,
            "nnan" => self.refuses |= Flags::PRESERVE_NAN,
            "ninf" => self.refuses |= Flags::PRESERVE_INF,
            "contract" => self.refuses_below |= Flags::NO_CONTRACT,
            "preserve_sz" => self.adds |= Flags::PRESERVE_SZ,
            "preserve_nan_inf" => self.adds |= Flags::PRESERVE_NAN | Flags::PRESERVE_INF,
            "preserve_nan_inf_sz" => self.adds |= Flags::PRESERVE_ALL,
            _ => {
                let known = Condition::VARIANTS.iter().copied().chain(["nsz", "nnan", "ninf", "contract"]);
                let condition =
                    word.parse().map_err(|_| format!("unknown condition `{word}`{}", suggestion(word, known)))?;
                if self.condition.replace(condition).is_some() {
                    return Err("a term takes at most one condition".into());
                }
            }
        }
        Ok(())
    }
}
