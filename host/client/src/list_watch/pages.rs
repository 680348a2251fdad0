//! Takes a page of a list apart as it arrives, so that only one of its objects is ever held whole.

/// How deep an item begins: inside the page, and inside `items`.
const ITEM_DEPTH: usize = 2;

/// Splits a page into its items and the rest.
#[derive(Default)]
pub(super) struct Splitter {
    /// The page with `0` for each item.
    outline: Vec<u8>,
    /// How much of that precedes the first item.
    head_length: Option<usize>,
    /// The beginning of the item that is arriving.
    item: Vec<u8>,
    depth: usize,
    /// Whether the page's current member is a list. `items` is the only one.
    in_list: bool,
    in_string: bool,
    escaped: bool,
}

impl Splitter {
    /// Takes the next piece, and hands on each item that it completes.
    pub fn push<E>(&mut self, piece: &[u8], mut take: impl FnMut(&[u8]) -> Result<(), E>) -> Result<(), E> {
        let (mut at, mut unsaved) = (0, 0);
        while at < piece.len() {
            if self.in_string {
                at += self.skip_string(&piece[at..]);
                continue;
            }
            match piece[at] {
                b'"' => self.in_string = true,
                opener @ (b'{' | b'[') => {
                    if self.depth == ITEM_DEPTH - 1 {
                        self.in_list = opener == b'[';
                    } else if self.depth == ITEM_DEPTH && self.in_list {
                        self.outline.extend_from_slice(&piece[unsaved..at]);
                        self.head_length.get_or_insert(self.outline.len());
                        self.outline.push(b'0');
                        unsaved = at;
                    }
                    self.depth += 1;
                }
                b'}' | b']' => {
                    self.depth = self.depth.saturating_sub(1);
                    if self.depth == ITEM_DEPTH && self.in_list {
                        self.item.extend_from_slice(&piece[unsaved..=at]);
                        take(&self.item)?;
                        self.item.clear();
                        unsaved = at + 1;
                    }
                }
                _ => {}
            }
            at += 1;
        }
        let is_in_item = self.in_list && self.depth > ITEM_DEPTH;
        if is_in_item { &mut self.item } else { &mut self.outline }.extend_from_slice(&piece[unsaved..]);
        Ok(())
    }

    /// What is left without the items. It is valid JSON only if the page was whole.
    pub fn outline(&self) -> &[u8] {
        &self.outline
    }

    /// The page as if it had ended before its first item.
    pub fn head(&self) -> Vec<u8> {
        [&self.outline[..self.head_length.unwrap_or(0)], b"]}"].concat()
    }

    /// Returns how many bytes belong to the string, up to the next one with a meaning.
    fn skip_string(&mut self, rest: &[u8]) -> usize {
        if std::mem::take(&mut self.escaped) {
            return 1;
        }
        let Some(place) = rest.iter().position(|byte| matches!(byte, b'"' | b'\\')) else { return rest.len() };
        self.escaped = rest[place] == b'\\';
        self.in_string = self.escaped;
        place + 1
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn split(page: &[u8], piece_length: usize) -> (Vec<Value>, Option<Value>) {
        let (mut splitter, mut items) = (Splitter::default(), Vec::new());
        for piece in page.chunks(piece_length) {
            splitter.push(piece, |item| serde_json::from_slice(item).map(|item| items.push(item))).unwrap();
        }
        (items, serde_json::from_slice(splitter.outline()).ok())
    }

    #[test]
    fn the_head_has_what_precedes_the_items() {
        let mut splitter = Splitter::default();
        splitter.push(br#"{"metadata":{"continue":"t"},"items":[{},{"a""#, |_| Ok::<_, ()>(())).unwrap();
        assert_eq!(splitter.head(), br#"{"metadata":{"continue":"t"},"items":[]}"#);
    }

    #[test]
    fn the_items_are_the_same_wherever_the_page_is_cut_and_a_short_page_is_noticed() {
        let items = vec![json!({"a": [{"b": "}]\\"}, []], "c\"": "é{"}), json!({}), json!({"items": [{"d": "\\\""}]})];
        let metadata = json!({"continue": "[{\"", "shard": {"of": [{}]}});
        for page in [json!({"metadata": metadata, "items": items}), json!({"items": items, "metadata": metadata})] {
            for text in [page.to_string(), format!("{page:#}")] {
                for length in 1..=text.len() {
                    let outline = json!({"metadata": metadata, "items": [0, 0, 0]});
                    assert_eq!(split(text.as_bytes(), length), (items.clone(), Some(outline)));
                    assert_eq!(split(&text.as_bytes()[..length - 1], 7).1, None);
                }
            }
        }
    }
}
