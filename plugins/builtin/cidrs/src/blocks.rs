//! Finding a free block in a range. The cost depends on how many ranges are taken, and not on how large they are.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;

/// A range that is handed out in blocks of one size. Blocks are numbered from 0.
pub struct Blocks {
    range: IpNet,
    prefix_len: u8,
    /// The first and the last of each run of taken blocks. Runs do not overlap.
    taken: BTreeMap<u128, u128>,
}

fn number(address: IpAddr) -> u128 {
    match address {
        IpAddr::V4(address) => address.to_bits().into(),
        IpAddr::V6(address) => address.to_bits(),
    }
}

impl Blocks {
    /// Absent unless blocks of this prefix length fit the range.
    pub fn new(range: IpNet, prefix_len: u8) -> Option<Self> {
        let fits = (range.prefix_len().max(1)..=range.max_prefix_len()).contains(&prefix_len);
        fits.then(|| Self { range: range.trunc(), prefix_len, taken: BTreeMap::new() })
    }

    /// Marks every block that overlaps this range.
    pub fn take(&mut self, other: IpNet) {
        let overlap = match (self.range.contains(&other), other.contains(&self.range)) {
            (true, _) => other,
            (_, true) => self.range,
            _ => return,
        };
        let (first, last) = (self.block_of(overlap.network()), self.block_of(overlap.broadcast()));
        // Of two ranges that overlap, one holds the other.
        if self.run_at(first).is_none_or(|end| end < last) {
            self.taken.extract_if(first..=last, |_, _| true).for_each(drop);
            self.taken.insert(first, last);
        }
    }

    /// The first free block after this one, going round, so that a block that was freed is not soon reused.
    pub fn next_after(&self, previous: Option<IpNet>) -> Option<IpNet> {
        let previous = previous.map(|block| block.network()).filter(|address| self.range.contains(address));
        let start = previous.and_then(|address| self.block_of(address).checked_add(1));
        let free = start.and_then(|start| self.free_from(start)).or_else(|| self.free_from(0))?;
        let address = number(self.range.network()) + (free << self.host_bits());
        let address = match self.range {
            IpNet::V4(_) => Ipv4Addr::from_bits(address as u32).into(),
            IpNet::V6(_) => Ipv6Addr::from_bits(address).into(),
        };
        IpNet::new(address, self.prefix_len).ok()
    }

    fn free_from(&self, mut block: u128) -> Option<u128> {
        while let Some(end) = self.run_at(block) {
            block = end.checked_add(1)?;
        }
        (block <= self.block_of(self.range.broadcast())).then_some(block)
    }

    /// The end of the run that holds this block.
    fn run_at(&self, block: u128) -> Option<u128> {
        self.taken.range(..=block).next_back().map(|(_, end)| *end).filter(|end| *end >= block)
    }

    fn block_of(&self, address: IpAddr) -> u128 {
        (number(address) - number(self.range.network())) >> self.host_bits()
    }

    fn host_bits(&self) -> u8 {
        self.range.max_prefix_len() - self.prefix_len
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exactly_the_blocks_that_overlap_nothing_taken_are_handed_out() {
        let mut state = 1_u32;
        let mut random = |below: u32| {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            (state >> 8) % below
        };
        let range: IpNet = "10.0.16.0/20".parse().unwrap();
        for _ in 0..500 {
            let mut blocks = Blocks::new(range, 24).unwrap();
            let mut other =
                || IpNet::new(Ipv4Addr::from_bits(0x0a00_0800 + random(0x2000)).into(), 19 + random(9) as u8);
            let others: Vec<_> = (0..6).map(|_| other().unwrap().trunc()).collect();
            others.iter().for_each(|other| blocks.take(*other));
            let mut previous = range.subnets(24).unwrap().nth(random(16) as usize);
            let mut handed_out = Vec::new();
            while let Some(block) = blocks.next_after(previous) {
                blocks.take(block);
                handed_out.push(block);
                previous = Some(block);
            }
            handed_out.sort();
            let is_free = |block: &IpNet| others.iter().all(|other| !other.contains(block) && !block.contains(other));
            assert_eq!(handed_out, Vec::from_iter(range.subnets(24).unwrap().filter(is_free)), "{others:?}");
        }
    }

    #[test]
    fn the_end_of_the_address_space_does_not_overflow() {
        let mut blocks = Blocks::new("::/0".parse().unwrap(), 128).unwrap();
        let last = "ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff/128".parse().ok();
        assert_eq!(blocks.next_after(last), "::/128".parse().ok());
        blocks.take("::/0".parse().unwrap());
        assert_eq!(blocks.next_after(None), None);
    }
}
