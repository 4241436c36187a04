//! The turns of a loop, as a table: a turn is a row, and each place in a turn a column.

/// Whole turns of `period` words each.
#[derive(Clone, Copy)]
pub struct Turns<'a> {
    words: &'a [u64],
    period: usize,
}

/// Two columns.
pub type Places = [usize; 2];

impl<'a> Turns<'a> {
    /// As many as `words` holds.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new(words: &'a [u64], period: usize) -> Self {
        Self { words: &words[..words.len() - words.len() % period], period }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn words(self) -> &'a [u64] {
        self.words
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn count(self) -> usize {
        self.words.len() / self.period
    }

    /// At most `count` turns at a time.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn batches(self, count: usize) -> impl Iterator<Item = Self> {
        self.words.chunks(count * self.period).map(move |words| Self { words, ..self })
    }

    /// Each turn's word at one place.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn column(self, place: usize) -> impl Iterator<Item = u64> {
        self.words.chunks_exact(self.period).map(move |turn| turn[place])
    }

    /// The words at `places`, in groups of `N` turns from turn `from` on. The compiler unrolls no
    /// loop with a stride that it does not know.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn groups<const N: usize>(
        self,
        from: usize,
        places: Places,
    ) -> impl Iterator<Item = [[u64; 2]; N]> {
        self.words[from * self.period..].chunks_exact(N * self.period).map(move |group| {
            std::array::from_fn(|turn| places.map(|place| group[turn * self.period + place]))
        })
    }

    /// The first turns, for as long as `fit` takes where each begins and its words at `places`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn take_while(self, places: Places, fit: impl Fn(usize, [u64; 2]) -> bool) -> Self {
        let count = self.fitting::<1>(self.fitting::<4>(0, places, &fit), places, &fit);
        Self { words: &self.words[..count * self.period], ..self }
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

    /// Takes what `amount` makes of each turn's growth from the first place to the second, puts it
    /// in `values` or else 0 if it is negative, and gives the sum.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn growth(self, places: Places, values: &mut [f64], amount: impl Fn(i64) -> i64) -> i64 {
        let mut sum = 0_i64;
        let mut value = |[from, to]: [u64; 2]| {
            let amount = amount(to.wrapping_sub(from).cast_signed());
            sum = sum.wrapping_add(amount);
            amount.max(0) as f64
        };
        let (fours, rest) = values.as_chunks_mut::<4>();
        for (values, words) in rest.iter_mut().zip(self.groups::<1>(4 * fours.len(), places)) {
            *values = value(words[0]);
        }
        for (values, words) in fours.iter_mut().zip(self.groups::<4>(0, places)) {
            *values = words.map(&mut value);
        }
        sum
    }
}
