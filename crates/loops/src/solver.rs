//! Decides whether linear inequalities may have a solution in integers, by Fourier-Motzkin
//! elimination. It errs only by saying that they may.

use smallvec::SmallVec;

/// Elimination can square the number of rows at each step, so it gives up past this many.
const MAX_ROWS: usize = 96;

/// The most unknowns in a system.
pub(crate) const MAX_UNKNOWNS: usize = 23;

/// A constant, then the factor of each unknown.
pub(crate) type Row = [i64; MAX_UNKNOWNS + 1];

/// Sums that must be zero, and sums that must be at least zero.
#[derive(Default)]
pub(crate) struct System {
    pub(crate) zeros: Vec<Row>,
    pub(crate) naturals: Vec<Row>,
}

/// Why solving stopped early.
enum Stop {
    Contradiction,
    TooHard,
}

impl System {
    pub(crate) fn may_hold(self) -> bool {
        !matches!(self.solve(), Err(Stop::Contradiction))
    }

    fn solve(mut self) -> Result<(), Stop> {
        while let Some(row) = self.zeros.pop() {
            self.use_equation(row)?;
        }
        let mut rows = Vec::new();
        self.naturals.into_iter().try_for_each(|row| add_tightened(&mut rows, row))?;
        while let Some(unknown) = cheapest_unknown(&rows) {
            let with_sign = |sign| -> SmallVec<[Row; 4]> {
                rows.iter().filter(|row| row[unknown].signum() == sign).copied().collect()
            };
            let (lower, upper) = (with_sign(1), with_sign(-1));
            rows.retain(|row| row[unknown] == 0);
            for (low, high) in
                lower.iter().flat_map(|low| upper.iter().map(move |high| (low, high)))
            {
                add_tightened(&mut rows, combined(low, -high[unknown], high, low[unknown])?)?;
            }
        }
        Ok(())
    }

    /// Eliminates an unknown by the equation `row`, or else keeps it as two inequalities.
    fn use_equation(&mut self, row: Row) -> Result<(), Stop> {
        let divisor = common_divisor(&row)?;
        if divisor == 0 || row[0] % divisor != 0 {
            return if row[0] == 0 { Ok(()) } else { Err(Stop::Contradiction) };
        }
        let row = row.map(|factor| factor / divisor);
        let Some(unknown) = (1..row.len()).find(|&unknown| row[unknown].abs() == 1) else {
            self.naturals.extend([row, combined(&row, -1, &row, 0)?]);
            return Ok(());
        };
        for other in self.zeros.iter_mut().chain(&mut self.naturals) {
            if other[unknown] != 0 {
                let times = other[unknown].checked_mul(-row[unknown]).ok_or(Stop::TooHard)?;
                *other = combined(other, 1, &row, times)?;
            }
        }
        Ok(())
    }
}

/// The unknown whose elimination makes the fewest rows.
fn cheapest_unknown(rows: &[Row]) -> Option<usize> {
    let mut counts = [(0, 0); MAX_UNKNOWNS + 1];
    for (count, &factor) in rows.iter().flat_map(|row| row.iter().enumerate()) {
        counts[count].0 += usize::from(factor > 0);
        counts[count].1 += usize::from(factor < 0);
    }
    let used = (1..counts.len()).filter(|&unknown| counts[unknown] != (0, 0));
    used.min_by_key(|&unknown| counts[unknown].0 * counts[unknown].1)
}

/// Adds the inequality `row`, rounded as integers allow: `2x - 1 >= 0` is `x - 1 >= 0`.
fn add_tightened(rows: &mut Vec<Row>, row: Row) -> Result<(), Stop> {
    let row = match common_divisor(&row)? {
        0 => return if row[0] >= 0 { Ok(()) } else { Err(Stop::Contradiction) },
        1 => row,
        divisor => row.map(|factor| factor.div_euclid(divisor)),
    };
    match rows.iter_mut().find(|known| known[1..] == row[1..]) {
        Some(known) => known[0] = known[0].min(row[0]),
        None => rows.push(row),
    }
    if rows.len() > MAX_ROWS { Err(Stop::TooHard) } else { Ok(()) }
}

fn combined(a: &Row, a_times: i64, b: &Row, b_times: i64) -> Result<Row, Stop> {
    let mut sum = *a;
    for (total, &other) in sum.iter_mut().zip(b) {
        let exact =
            i128::from(*total) * i128::from(a_times) + i128::from(other) * i128::from(b_times);
        *total = i64::try_from(exact).map_err(|_| Stop::TooHard)?;
    }
    Ok(sum)
}

/// The greatest common divisor of the factors of the unknowns, or 0 if they are all 0.
fn common_divisor(row: &Row) -> Result<i64, Stop> {
    let mut divisor = 0;
    for factor in row[1..].iter().filter(|&&factor| factor != 0) {
        let mut other = factor.checked_abs().ok_or(Stop::TooHard)?;
        while other != 0 {
            (divisor, other) = (other, divisor % other);
        }
    }
    Ok(divisor)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(start: [i64; 3]) -> Row {
        std::array::from_fn(|index| start.get(index).copied().unwrap_or(0))
    }

    /// Every system of an equation and an inequality, with small factors, inside a square.
    #[test]
    fn no_solution_is_missed_and_most_contradictions_are_found() {
        let sides = [[0, 1, 0], [0, 0, 1], [3, -1, 0], [3, 0, -1]];
        let rows = Vec::from_iter((0..125).map(|n| [n % 5 * 2 - 5, n / 5 % 5 - 2, n / 25 - 2]));
        let (mut empty, mut found) = (0, 0);
        for (zero, natural) in rows.iter().flat_map(|a| rows.iter().map(move |b| (*a, *b))) {
            let at = |[c, a, b]: [i64; 3], point: i64| c + a * (point % 4) + b * (point / 4);
            let holds = (0..16).any(|point| at(zero, point) == 0 && at(natural, point) >= 0);
            let naturals = sides.into_iter().chain([natural]).map(row).collect();
            let may_hold = System { zeros: vec![row(zero)], naturals }.may_hold();
            assert!(may_hold || !holds, "{zero:?} {natural:?}");
            empty += usize::from(!holds);
            found += usize::from(!may_hold);
        }
        assert!(found * 100 >= empty * 99, "{found} of {empty}");
    }
}
