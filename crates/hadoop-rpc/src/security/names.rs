//! From a principal to a user's short name, by the rules of `hadoop.security.auth_to_local`.

use regex_lite::Regex;

/// The first rule that matches wins.
#[derive(Clone, Debug)]
pub struct NameRules {
    rules: Vec<Rule>,
    default_realm: String,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("no auth_to_local rule gives a user's name for {0:?}")]
pub struct Unmapped(String);

#[derive(Clone, Debug)]
struct Rule {
    /// Nothing for `DEFAULT`.
    rewrite: Option<Rewrite>,
    lower_case: bool,
}

/// `RULE:[components:format](filter)s/from/to/g`
#[derive(Clone, Debug)]
struct Rewrite {
    components: usize,
    format: Vec<Piece>,
    filter: Option<Regex>,
    substitution: Option<Substitution>,
}

#[derive(Clone, Debug)]
struct Substitution {
    from: Regex,
    to: Vec<Piece>,
    /// How many matches are replaced. Zero is all.
    limit: usize,
}

#[derive(Clone, Debug)]
enum Piece {
    Letter(char),
    /// `$1`
    Part(usize),
}

const LONGEST_PRINCIPAL: usize = 1024;

impl NameRules {
    pub fn parse(text: &str, default_realm: &str) -> Result<Self, String> {
        let (mut rules, mut rest) = (Vec::new(), text.trim());
        while !rest.is_empty() {
            let word = rest.split_whitespace().next().unwrap_or_default();
            rules.push(Rule::parse(&mut rest).map_err(|why| format!("in the rule {word:?}, {why}"))?);
            rest = rest.trim_start();
        }
        Ok(Self { rules, default_realm: default_realm.to_owned() })
    }

    /// A name with neither host nor realm is short already.
    pub fn short_name(&self, principal: &str) -> Result<String, Unmapped> {
        let is_simple = |name: &str| !name.is_empty() && !name.contains(|c: char| "/@".contains(c) || c.is_control());
        let (name, realm) = principal.split_once('@').map_or((principal, None), |(name, realm)| (name, Some(realm)));
        let components: Vec<_> = name.split('/').collect();
        let well_formed = components.iter().copied().chain(realm).all(is_simple);
        let short = match (&components[..], realm) {
            _ if !well_formed || principal.len() > LONGEST_PRINCIPAL => None,
            ([user], None) => Some((*user).to_owned()),
            ([_] | [_, _], _) => {
                let parts = [&[realm.unwrap_or_default()], &components[..]].concat();
                self.rules.iter().find_map(|rule| rule.apply(&parts, &self.default_realm))
            }
            _ => None,
        };
        short.filter(|short| is_simple(short)).ok_or_else(|| Unmapped(format!("{principal:.200}")))
    }
}

impl Rule {
    fn parse(rest: &mut &str) -> Result<Self, String> {
        let rewrite = if skip(rest, "DEFAULT") { None } else { Some(Rewrite::parse(rest)?) };
        skip(rest, "/");
        Ok(Self { rewrite, lower_case: skip(rest, "L") })
    }

    /// `parts` is the realm and then the components.
    fn apply(&self, parts: &[&str], default_realm: &str) -> Option<String> {
        let name = match &self.rewrite {
            Some(rewrite) => rewrite.apply(parts)?,
            None => (parts[0] == default_realm).then(|| parts[1].to_owned())?,
        };
        Some(if self.lower_case { name.to_lowercase() } else { name })
    }
}

impl Rewrite {
    fn parse(rest: &mut &str) -> Result<Self, String> {
        if !skip(rest, "RULE:[") {
            return Err("the start is neither DEFAULT nor RULE:[".into());
        }
        let components = take_until(rest, ':')?.parse().map_err(|_| "the count of components is not a number")?;
        let format = pieces(take_until(rest, ']')?, components)?;
        let filter = skip(rest, "(").then(|| regex(&format!("^(?:{})$", take_until(rest, ')')?))).transpose()?;
        let substitution = skip(rest, "s/").then(|| Substitution::parse(rest)).transpose()?;
        Ok(Self { components, format, filter, substitution })
    }

    fn apply(&self, parts: &[&str]) -> Option<String> {
        let name = (parts.len() - 1 == self.components).then(|| fill(&self.format, |index| parts[index]))?;
        if self.filter.as_ref().is_some_and(|filter| !filter.is_match(&name)) {
            return None;
        }
        let Some(Substitution { from, to, limit }) = &self.substitution else { return Some(name) };
        let replace =
            |groups: &regex_lite::Captures| fill(to, |index| groups.get(index).map_or("", |group| group.as_str()));
        Some(from.replacen(&name, *limit, replace).into_owned())
    }
}

impl Substitution {
    fn parse(rest: &mut &str) -> Result<Self, String> {
        let from = regex(take_until(rest, '/')?)?;
        let to = pieces(take_until(rest, '/')?, from.captures_len() - 1)?;
        Ok(Self { from, to, limit: usize::from(!skip(rest, "g")) })
    }
}

fn skip(rest: &mut &str, prefix: &str) -> bool {
    rest.strip_prefix(prefix).map(|after| *rest = after).is_some()
}

fn take_until<'a>(rest: &mut &'a str, end: char) -> Result<&'a str, String> {
    let (taken, after) = rest.split_once(end).ok_or_else(|| format!("a {end:?} is missing"))?;
    *rest = after;
    Ok(taken)
}

fn regex(pattern: &str) -> Result<Regex, String> {
    Regex::new(pattern).map_err(|error| format!("the pattern is not usable: {error}"))
}

fn pieces(template: &str, last_part: usize) -> Result<Vec<Piece>, String> {
    let (mut pieces, mut letters) = (Vec::new(), template.chars());
    while let Some(letter) = letters.next() {
        pieces.push(match letter {
            '$' => {
                let index = letters.next().and_then(|digit| digit.to_digit(10)).map(|index| index as usize);
                let index = index.filter(|index| *index <= last_part);
                Piece::Part(index.ok_or_else(|| format!("a $ needs a digit from 0 to {last_part}"))?)
            }
            '\\' => Piece::Letter(letters.next().ok_or("nothing follows a \\")?),
            _ => Piece::Letter(letter),
        });
    }
    Ok(pieces)
}

fn fill<'a>(pieces: &[Piece], part: impl Fn(usize) -> &'a str) -> String {
    let mut text = String::new();
    for piece in pieces {
        match *piece {
            Piece::Letter(letter) => text.push(letter),
            Piece::Part(index) => text.push_str(part(index)),
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    const RULES: &str = r"
        RULE:[2:$1@$0](rm@LAB.TEST)s/.*/yarn/
        RULE:[1:$1@$0](.*@CORP\.ORG)s/@.*///L
        RULE:[2:$2;$1](admin;.*)s/(.*);(.*)/$2_$1/
        RULE:[1:$1](a-.*)s/-/_/g
        RULE:[1:$1@$0](.*@KEPT.ORG)
        DEFAULT";

    #[test]
    fn the_first_matching_rule_gives_the_name() {
        let rules = NameRules::parse(RULES, "LAB.TEST").unwrap();
        for (principal, short) in [
            ("alice", Some("alice")),
            ("alice@LAB.TEST", Some("alice")),
            ("hue/host@LAB.TEST", Some("hue")),
            ("rm/host@LAB.TEST", Some("yarn")),
            ("farm/host@LAB.TEST", Some("farm")),
            ("Bob@CORP.ORG", Some("bob")),
            ("joe/admin@ANY.ORG", Some("joe_admin")),
            ("a-b-c@ANY.ORG", Some("a_b_c")),
            ("bob@CORP.ORG.EVIL", None),
            ("bob@KEPT.ORG", None),
            ("hue/host", None),
            ("a/b/c@LAB.TEST", None),
            ("a@b@LAB.TEST", None),
            ("a\nb", None),
            ("@LAB.TEST", None),
            ("", None),
        ] {
            assert_eq!(rules.short_name(principal).ok().as_deref(), short, "{principal}");
        }
    }

    #[test]
    fn a_bad_rule_is_named_with_its_fault() {
        for (rule, fault) in [
            ("DEFALT", "neither DEFAULT nor"),
            ("RULE:[x:$1]", "not a number"),
            ("RULE:[1:$2]", "from 0 to 1"),
            ("RULE:[1:$1](a", "')' is missing"),
            ("RULE:[1:$1]([)", "pattern"),
            ("RULE:[1:$1]s/a/$1/", "from 0 to 0"),
        ] {
            let error = NameRules::parse(&format!("DEFAULT {rule}"), "X").unwrap_err();
            assert!(error.contains(rule) && error.contains(fault), "{error}");
        }
    }
}
