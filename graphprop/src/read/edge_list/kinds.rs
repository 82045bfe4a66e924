//! Whether a header says that the sources and the destinations are different kinds of thing.

use super::header::normalise;

/// Two of these may well be the same people.
const PEOPLE: &[&str] = &[
    "user", "u", "customer", "client", "member", "account", "person", "author", "actor", "student",
    "reviewer", "reader", "listener", "viewer", "visitor", "buyer", "player", "patient",
];
const THINGS: &[&str] = &[
    "item",
    "i",
    "movie",
    "film",
    "anime",
    "video",
    "show",
    "product",
    "asin",
    "sku",
    "book",
    "isbn",
    "song",
    "track",
    "album",
    "artist",
    "game",
    "app",
    "business",
    "restaurant",
    "venue",
    "hotel",
    "recipe",
    "course",
    "paper",
    "article",
    "news",
    "post",
    "group",
    "tag",
    "genre",
    "category",
    "drug",
    "disease",
    "gene",
    "word",
    "document",
];
/// Parts of what one node is to another of its kind.
const ROLES: &[&str] = &[
    "friend", "follow", "neighbo", "contact", "peer", "other", "partner", "manager", "parent",
    "child", "refer", "invit", "trust", "source", "target", "from", "to", "spouse", "mentor",
    "boss", "connect",
];

/// `None` where people stand beside the ids of something unknown.
pub(super) fn are_different(names: [&[u8]; 2]) -> Option<bool> {
    let names = names.map(normalise);
    let [one, other] = names.each_ref().map(|name| {
        let stem = ["id", "idx", "index", "name", "title"]
            .iter()
            .find_map(|ending| name.strip_suffix(ending));
        stem.unwrap_or(name)
    });
    let is_person = |stem| PEOPLE.contains(&stem);
    let is_known = |stem| is_person(stem) || THINGS.contains(&stem);
    let are_ids = names.iter().all(|name| name.ends_with("id"));
    let may_be_person =
        |stem: &str| PEOPLE.iter().chain(ROLES).any(|part| part.len() > 1 && stem.contains(part));
    match (is_known(one), is_known(other)) {
        // `uid,iid` is users and items, but `u,i` may be any two nodes.
        (true, true) => Some(
            one != other
                && !(is_person(one) && is_person(other))
                && (are_ids || one.len().min(other.len()) > 1),
        ),
        (true, false) if are_ids && is_person(one) && other.len() > 1 && !may_be_person(other) => {
            None
        }
        _ => Some(false),
    }
}
