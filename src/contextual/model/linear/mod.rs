//! Bayesian ridge regression: θ ~ N(A⁻¹b, σ²A⁻¹), with A = λI + Σxxᵀ and b = Σrx.

mod factor;
mod fit;
mod packed;
mod rotation;
mod stack;

use fearless_simd::{dispatch, prelude::*};

use super::{Blocks, Lazy, Model, Need, Observation, Pace, ScoreLaw, check_saved};
use crate::contextual::rows::{Row, Rows, Shape};
use crate::contextual::weight_matrix::{fill_normal, store_scores};
use crate::error::{Result, require};
use crate::math::{Column, Vector, WIDTH, simd_level};
use crate::memory::check_fits;
use crate::random::Stream;
use factor::Factor;
use fit::Fit;
use packed::Packed;
use stack::{STACK, learn_stacks};

const MOST_FEATURES: usize = 4096;

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub ridge: f64,
    /// The σ of a draw.
    pub scale: f64,
    /// Predictions are raised by this times √(xᵀA⁻¹x), which makes them the indices of LinUCB.
    pub optimism: f64,
    /// Draw whole vectors of weights, and skip no arm.
    pub plain: bool,
}

#[derive(Clone)]
enum Layout {
    Packed(Vec<Packed>),
    Apart(Vec<Fit>),
}

#[derive(Clone)]
pub struct Linear {
    shape: Shape,
    settings: Settings,
    layout: Layout,
    /// Room for a row and its reward.
    work: Column,
    /// For each arm, how many times √(xᵀA⁻¹x) its score lies above x·θ.
    offsets: Column,
    /// For each arm, the most that its score can be.
    uppers: Vec<f64>,
}

impl Linear {
    pub fn check(shape: Shape) -> Result<()> {
        let allowed = "at most 4096 for a linear model, which keeps a full matrix";
        require(shape.features <= MOST_FEATURES, "features", allowed, shape.features)
    }

    pub fn bytes(shape: Shape) -> f64 {
        4.0 * (shape.features as f64 + 16.0).powi(2) * shape.vectors() as f64
    }

    /// It has no arm until [`Model::set_arms`].
    pub fn new(shape: Shape, settings: Settings) -> Self {
        let apart = shape.shared || settings.plain || shape.features > packed::MOST_FEATURES;
        Self {
            shape: Shape { arms: 0, ..shape },
            settings,
            layout: match apart {
                true => Layout::Apart(Vec::new()),
                false => Layout::Packed(Vec::new()),
            },
            work: Column::filled(shape.features + 1, 0.0),
            offsets: Column::filled(0, 0.0),
            uppers: Vec::new(),
        }
    }

    /// Each arm's x·θ + offset·√(xᵀA⁻¹x).
    #[inline(always)]
    fn score<S: Simd>(&mut self, simd: S, context: Rows, need: Need, scores: &mut Column) {
        let Self { shape, layout, work, offsets, uppers, .. } = self;
        let fits = match layout {
            Layout::Apart(fits) => fits,
            Layout::Packed(groups) => {
                let x = dense(context.of(0), work);
                Packed::each_moments(
                    simd,
                    groups,
                    x,
                    #[inline(always)]
                    |place, mean, deviation| {
                        let offset = Vector::simd_from(simd, offsets.chunks[place]);
                        store_scores(scores, place, mean + offset * deviation);
                    },
                );
                return;
            }
        };
        // Most arms lose whatever their deviation is, and so are spared its quadratic cost.
        let skips = need == Need::Best && !self.settings.plain;
        // One renewal a call at most, so that no call takes long.
        if skips
            && offsets[0] != 0.0
            && let Some(fit) = fits.iter_mut().find(|fit| fit.wants_ceiling())
        {
            fit.renew_ceiling(simd, work);
        }
        let (mut floor, mut length, mut favourite) = (f64::NEG_INFINITY, 0.0, 0);
        for arm in 0..shape.arms {
            let (fit, row) = (&mut fits[shape.vector_of(arm)], context.of(arm));
            scores[arm] = row.dot(fit.mean(simd));
            uppers[arm] = f64::INFINITY;
            if skips && offsets[arm] != 0.0 {
                if shape.shared || length == 0.0 {
                    length = row.sum(work, |x, _| x * x).sqrt();
                }
                let reach = offsets[arm] * length * fit.ceiling;
                uppers[arm] = scores[arm] + reach.max(0.0);
                floor = floor.max(scores[arm] + reach.min(0.0));
                favourite = if uppers[arm] > uppers[favourite] { arm } else { favourite };
            }
        }
        let contested = uppers.iter().filter(|&&upper| upper >= floor).count() > 1;
        for arm in (favourite..shape.arms).chain(0..favourite) {
            if uppers[arm] < floor {
                scores[arm] = f64::NEG_INFINITY;
            } else if offsets[arm] != 0.0 && (contested || !skips) {
                let deviation = fits[shape.vector_of(arm)].deviation(simd, context.of(arm), work);
                scores[arm] += offsets[arm] * deviation;
                floor = floor.max(scores[arm]);
            }
        }
    }

    fn score_at(&mut self, offset: f64, context: Rows, need: Need, scores: &mut Column) {
        self.offsets.fill(offset);
        dispatch!(simd_level(), simd => self.score(simd, context, need, scores));
    }

    /// Each arm's x·θ, for drawn vectors θ.
    #[inline(always)]
    fn draw_whole<S: Simd>(
        &mut self,
        simd: S,
        context: Rows,
        scores: &mut Column,
        stream: &mut Stream,
    ) {
        let (Layout::Apart(fits), drawn) = (&self.layout, &mut self.work) else {
            unreachable!("whole vectors are drawn only from separate factors");
        };
        for (arm, score) in scores.iter_mut().enumerate() {
            if let Some(factor) = fits.get(arm).map(Fit::factor) {
                for (i, noise) in drawn[..factor.features()].iter_mut().enumerate() {
                    *noise =
                        self.settings.scale * factor.pivot_variance(i).sqrt() * stream.normal();
                }
                factor.solve(simd, drawn, 1.0);
            }
            *score = context.of(arm).dot(drawn);
        }
    }

    /// Returns the steps that it took.
    #[inline(never)]
    fn learn_one(&mut self, seen: &Observation) -> usize {
        let (Self { shape, layout, work, .. }, arm) = (self, seen.arm);
        dispatch!(simd_level(), simd => match layout {
            Layout::Packed(groups) => {
                groups[arm / WIDTH].learn(simd, arm % WIDTH, dense(seen.row(), work), seen.reward);
            }
            Layout::Apart(fits) => {
                write_with_reward(seen, work);
                fits[shape.vector_of(arm)].changing(1).learn(simd, work);
            }
        });
        shape.features * shape.features
    }

    /// Lets `change` teach so many rows to one regression, which it sees as a factor of its own.
    fn change<T>(
        &mut self,
        vector: usize,
        rows: usize,
        change: impl FnOnce(&mut Factor, &mut Column) -> T,
    ) -> T {
        match &mut self.layout {
            Layout::Apart(fits) => change(fits[vector].changing(rows), &mut self.work),
            Layout::Packed(groups) => {
                let (group, lane) = (&mut groups[vector / WIDTH], vector % WIDTH);
                let mut factor = Factor::restored(self.shape.features, &group.save(lane));
                let outcome = change(&mut factor, &mut self.work);
                group.restore(lane, &factor.save());
                outcome
            }
        }
    }

    fn block(&self, vector: usize) -> Vec<f64> {
        match &self.layout {
            Layout::Packed(groups) => groups[vector / WIDTH].save(vector % WIDTH),
            Layout::Apart(fits) => fits[vector].factor().save(),
        }
    }
}

#[inline(always)]
fn write_with_reward(seen: &Observation, work: &mut Column) {
    seen.row().write(work);
    let last = work.len() - 1;
    work[last] = seen.reward;
}

#[inline(always)]
fn dense<'a>(row: Row<'a>, room: &'a mut Column) -> &'a [f64] {
    if let Row::Dense(values) = row {
        return values;
    }
    row.write(room);
    &room[..room.len() - 1]
}

impl Model for Linear {
    fn draw(
        &mut self,
        context: Rows,
        need: Need,
        scores: &mut Column,
        stream: &mut Stream,
    ) -> Result<()> {
        if self.shape.shared || self.settings.plain {
            dispatch!(simd_level(), simd => self.draw_whole(simd, context, scores, stream));
            return Ok(());
        }
        // Arms are independent, and x·θ is normal: one number an arm stands for its whole vector.
        dispatch!(simd_level(), simd => {
            fill_normal(simd, &mut self.offsets, self.settings.scale, stream);
            self.score(simd, context, need, scores);
        });
        Ok(())
    }

    fn predict(&mut self, context: Rows, need: Need, scores: &mut Column) -> Result<()> {
        self.score_at(self.settings.optimism, context, need, scores);
        Ok(())
    }

    fn score_law(&mut self, context: Rows, _: &[bool]) -> ScoreLaw {
        if self.shape.shared {
            return ScoreLaw::Unknown;
        }
        let (row, work, mut moments) = (context.of(0), &mut self.work, Vec::new());
        dispatch!(simd_level(), simd => match &mut self.layout {
            Layout::Packed(groups) => {
                Packed::each_moments(simd, groups, dense(row, work), |_, means, deviations| {
                    moments.extend((*means).into_iter().zip(*deviations));
                });
            }
            Layout::Apart(fits) => {
                for fit in fits {
                    moments.push((row.dot(fit.mean(simd)), fit.deviation(simd, row, work)));
                }
            }
        });
        moments.truncate(self.shape.arms);
        moments.iter_mut().for_each(|(_, deviation)| *deviation *= self.settings.scale);
        ScoreLaw::Normal(moments)
    }

    fn learn(&mut self, batch: &[Observation], pace: Pace) -> Result<()> {
        if let [seen] = batch {
            self.learn_one(seen);
            return Ok(());
        }
        if batch.len() < 2 * STACK * self.shape.vectors() {
            return batch.iter().try_for_each(|seen| pace(self.learn_one(seen)));
        }
        let mut by_vector = vec![Vec::new(); self.shape.vectors()];
        batch.iter().for_each(|seen| by_vector[self.shape.vector_of(seen.arm)].push(seen));
        for (vector, own) in by_vector.iter().enumerate() {
            let (stacks, rest) = own.as_chunks();
            self.change(vector, own.len(), |factor, work| {
                learn_stacks(factor, stacks, work, pace)
            })?;
            rest.iter().try_for_each(|seen| pace(self.learn_one(seen)))?;
        }
        Ok(())
    }

    fn summary(&mut self, vector: usize, pace: Pace) -> Result<(Vec<f64>, Vec<f64>)> {
        let Settings { ridge, scale, .. } = self.settings;
        let features = self.shape.features;
        let mut fit = Fit::new(Factor::restored(features, &self.block(vector)), ridge);
        let (work, mut covariance) = (&mut self.work, Vec::new());
        dispatch!(simd_level(), simd => {
            for i in 0..features {
                fit.factor().covariances(simd, i, work);
                covariance.extend(work[..features].iter().map(|entry| entry * scale * scale));
                pace(features * features)?;
            }
            Ok((fit.mean(simd)[..features].to_vec(), covariance))
        })
    }

    fn revise(&mut self, seen: &Observation, old: f64) {
        self.change(self.shape.vector_of(seen.arm), 0, |factor, work| {
            seen.row().write(work);
            dispatch!(simd_level(), simd => factor.revise(simd, work, seen.reward - old));
        });
    }

    fn set_arms(&mut self, arms: usize) -> Result<()> {
        let (shape, ridge) = (Shape { arms, ..self.shape }, self.settings.ridge);
        check_fits(Self::bytes(shape) - Self::bytes(self.shape), "the model")?;
        match &mut self.layout {
            Layout::Packed(groups) => {
                groups.resize_with(arms.div_ceil(WIDTH), || Packed::new(shape.features, ridge));
            }
            Layout::Apart(fits) => {
                let fit = || Fit::new(Factor::new(shape.features, ridge), ridge);
                fits.resize_with(shape.vectors(), fit);
            }
        }
        (self.shape, self.offsets, self.uppers) =
            (shape, Column::filled(arms, 0.0), vec![0.0; arms]);
        Ok(())
    }

    fn save(&self) -> Lazy<'_, Lazy<'_, f64>> {
        Box::new(
            (0..self.shape.vectors()).map(|vector| Box::new(self.block(vector).into_iter()) as _),
        )
    }

    fn restore(&mut self, blocks: &Blocks) -> Result<()> {
        let features = self.shape.features;
        let fits = |block: &Vec<f64>| {
            block.len() == features * (features + 3) / 2
                && (0..features).all(|k| block[k * (k + 3) / 2] >= 0.0)
        };
        check_saved(blocks.len() == self.shape.vectors() && blocks.iter().all(fits))?;
        for (vector, block) in blocks.iter().enumerate() {
            match &mut self.layout {
                Layout::Packed(groups) => groups[vector / WIDTH].restore(vector % WIDTH, block),
                Layout::Apart(fits) => {
                    fits[vector] = Fit::new(Factor::restored(features, block), self.settings.ridge);
                }
            }
        }
        Ok(())
    }
}
