//! Topology mode `Auto`: sharing the ready endpoints among the zones in proportion to their CPU.

use std::collections::BTreeMap;

use crate::packing::Draft;

/// An endpoint may get a fifth more than its even part of the traffic, so a zone can do with this
/// much of its fair number.
const LEAST_PART: f64 = 5.0 / 6.0;

/// One ready endpoint.
#[derive(Clone, Copy)]
struct Seat<'a> {
    home: &'a str,
    /// The zone that it serves now, if moving it would cost a write.
    settled: Option<&'a str>,
}

/// How many endpoints a zone should have.
struct Need {
    fair: f64,
    least: usize,
}

/// The zone that each ready endpoint should serve, in order, or why there can be no hints.
pub fn assign(shares: Option<&BTreeMap<String, f64>>, drafts: &[Draft]) -> Result<Vec<String>, String> {
    let mut seats = Vec::new();
    for draft in drafts {
        let ready = || draft.endpoints.iter().filter(|endpoint| endpoint.is_ready());
        let stays = !draft.changed && ready().all(|endpoint| endpoint.hinted_zone().is_some());
        seats.extend(ready().map(|one| Seat { home: &one.zone, settled: one.hinted_zone().filter(|_| stays) }));
    }
    let needs = needs(shares, seats.len())?;
    if seats.iter().any(|seat| seat.home.is_empty()) {
        return Err("a ready endpoint is on a Node without a zone".to_owned());
    }

    let thrifty = lend(&seats, &needs);
    let unsettled: Vec<Seat> = seats.iter().map(|seat| Seat { settled: None, ..*seat }).collect();
    let fresh = lend(&unsettled, &needs);
    // Whatever is chosen here is chosen again by the next run, so hints come to rest.
    let good_enough = is_tolerable(&seats, &thrifty, &needs) || tally(&thrifty) == tally(&fresh);
    Ok(if good_enough { thrifty } else { fresh }.into_iter().map(str::to_owned).collect())
}

fn needs(shares: Option<&BTreeMap<String, f64>>, endpoints: usize) -> Result<BTreeMap<&str, Need>, String> {
    let shares = shares.ok_or("a ready Node lacks a zone or allocatable CPU")?;
    if shares.len() < 2 {
        return Err("fewer than two zones have ready Nodes".to_owned());
    }
    let need = |share: f64| {
        let fair = share * endpoints as f64;
        let least = (fair * LEAST_PART).ceil();
        Need { fair: fair.max(least), least: least as usize }
    };
    let needs: BTreeMap<_, _> = shares.iter().map(|(zone, share)| (zone.as_str(), need(*share))).collect();
    if endpoints < needs.len() || endpoints < needs.values().map(|need| need.least).sum() {
        return Err(format!("too few endpoints are ready to serve {} zones without overload", needs.len()));
    }
    Ok(needs)
}

/// Endpoints that are not settled start at home, and zones with too many lend to those with too few.
fn lend<'a>(seats: &[Seat<'a>], needs: &BTreeMap<&'a str, Need>) -> Vec<&'a str> {
    let mut served: Vec<&str> = seats.iter().map(|seat| seat.settled.unwrap_or(seat.home)).collect();
    let counts = tally(&served);
    let mut surplus: Vec<(&str, f64)> =
        needs.iter().map(|(zone, need)| (*zone, counts.get(zone).copied().unwrap_or(0) as f64 - need.fair)).collect();
    let mut loans = BTreeMap::<&str, Vec<&str>>::new();
    loop {
        surplus.sort_by(|(_, a), (_, b)| a.total_cmp(b));
        let [(poorest, lack), .., (richest, excess)] = &mut surplus[..] else { break };
        // A loan must do one side a whole endpoint's good, and leave neither further from its number.
        if excess.max(-*lack) < 1.0 || excess.min(-*lack) < 0.5 {
            break;
        }
        loans.entry(richest).or_default().push(poorest);
        (*lack, *excess) = (*lack + 1.0, *excess - 1.0);
    }
    for (seat, zone) in seats.iter().zip(&mut served).filter(|(seat, _)| seat.settled.is_none()) {
        *zone = loans.get_mut(seat.home).and_then(Vec::pop).unwrap_or(seat.home);
    }
    served
}

/// No zone has so many that the others cannot have their least, and none is lent to a zone without Nodes.
fn is_tolerable(seats: &[Seat], served: &[&str], needs: &BTreeMap<&str, Need>) -> bool {
    let slack = seats.len() - needs.values().map(|need| need.least).sum::<usize>();
    tally(served).into_iter().all(|(zone, count)| needs.get(zone).is_none_or(|need| count <= need.least + slack))
        && seats.iter().zip(served).all(|(seat, zone)| seat.home == *zone || needs.contains_key(zone))
}

fn tally<'a>(zones: &[&'a str]) -> BTreeMap<&'a str, usize> {
    let mut counts = BTreeMap::new();
    zones.iter().for_each(|zone| *counts.entry(*zone).or_default() += 1);
    counts
}
