//! The turns of a loop, as a table: a turn is a row, and each place in a turn a column.

/// Whole turns of `period` words each.
#[derive(Clone, Copy)]
pub struct Turns<'a> {
    words: &'a [u64],
    period: usize,
    count: usize,
}

/// Two columns.
pub type Places = [usize; 2];

impl<'a> Turns<'a> {
    /// As many as `words` holds.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new(words: &'a [u64], period: usize) -> Self {
        Self { words, period, count: 0 }.first(words.len() / period)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn first(self, count: usize) -> Self {
        Self { words: &self.words[..count * self.period], count, ..self }
    }

    /// `N` turns at a time, from turn `from` on.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn chunks<const N: usize>(self, from: usize) -> impl Iterator<Item = &'a [u64]> {
        self.words[from * self.period..].chunks_exact(N * self.period)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn words(self) -> &'a [u64] {
        self.words
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn count(self) -> usize {
        self.count
    }

    /// At most `count` turns at a time.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn batches(self, count: usize) -> impl Iterator<Item = Self> {
        let from = move |turn| Self { words: &self.words[turn * self.period..], ..self };
        (0..self.count)
            .step_by(count)
            .map(move |turn| from(turn).first(count.min(self.count - turn)))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn rows(self) -> impl Iterator<Item = &'a [u64]> {
        self.chunks::<1>(0)
    }

    /// Each turn's word at one place.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn column(self, place: usize) -> impl Iterator<Item = u64> {
        self.rows().map(move |turn| turn[place])
    }

    /// The words at `places`, in groups of `N` turns from turn `from` on. The compiler unrolls no
    /// loop with a stride that it does not know.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn groups<const N: usize>(
        self,
        from: usize,
        places: Places,
    ) -> impl Iterator<Item = [[u64; 2]; N]> {
        self.chunks::<N>(from).map(move |group| {
            std::array::from_fn(|turn| places.map(|place| group[turn * self.period + place]))
        })
    }

    /// The first turns, for as long as `fit` takes where each begins and its words at `places`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn take_while(self, places: Places, fit: impl Fn(usize, [u64; 2]) -> bool) -> Self {
        let count = self.fitting::<1>(self.fitting::<4>(0, places, &fit), places, &fit);
        self.first(count)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn fitting<const N: usize>(
        self,
        mut count: usize,
        places: Places,
        fit: &impl Fn(usize, [u64; 2]) -> bool,
    ) -> usize {
        for group in self.groups::<N>(count, places) {
            if !(0..N).fold(true, |all, turn| all & fit((count + turn) * self.period, group[turn]))
            {
                break;
            }
            count += N;
        }
        count
    }

    /// Fills `values`, one for each turn, with what `value` makes of its words at `places`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn fill(self, places: Places, values: &mut [f64], mut value: impl FnMut([u64; 2]) -> f64) {
        let (fours, rest) = values.as_chunks_mut::<4>();
        for (values, words) in rest.iter_mut().zip(self.groups::<1>(4 * fours.len(), places)) {
            *values = value(words[0]);
        }
        for (values, words) in fours.iter_mut().zip(self.groups::<4>(0, places)) {
            *values = words.map(&mut value);
        }
    }

    /// Fills `values` with each turn's growth from the first place to the second, plus `offset`, or
    /// with 0 where that is negative. It gives their sum, with none taken for less than `least`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn growth(self, places: Places, offset: i64, least: i64, values: &mut [f64]) -> i64 {
        let amount = |[from, to]: [u64; 2]| to.wrapping_sub(from).wrapping_add_signed(offset);
        // SSE2 has no vector instruction to make floats of them. It can put them in the mantissa of
        // 2^52 and take that away, which is right unless one is negative or as large.
        if cfg!(target_arch = "x86_64") {
            const LARGE: u64 = 1 << (f64::MANTISSA_DIGITS - 1);
            let (mut sum, mut bits) = (0_u64, 0);
            self.fill(places, values, |words| {
                (sum, bits) = (sum.wrapping_add(amount(words)), bits | amount(words));
                f64::from_bits(amount(words) | (LARGE as f64).to_bits()) - LARGE as f64
            });
            if bits < LARGE {
                return sum.cast_signed();
            }
        }
        let mut sum = 0_i64;
        self.fill(places, values, |words| {
            let amount = amount(words).cast_signed();
            sum = sum.wrapping_add(amount.max(least));
            amount.max(0) as f64
        });
        sum
    }
}
