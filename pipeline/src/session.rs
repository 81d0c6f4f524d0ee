//! The steps that every sample takes, whatever its source.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use kinefold_models::{Estimate, Frame, Sample};
use kinefold_recordings::PoseTableWriter;
use kinefold_sensors::Aligner;
use kinefold_tracker::Tracker;

use crate::Error;

/// Takes a session's estimates. It is called on the filter's thread, so it must not wait for anything slow.
pub trait Listener: Send {
    /// Takes the next sample, before the tracker does.
    fn sample(&mut self, _sample: &Sample) -> Result<(), Error> {
        Ok(())
    }

    /// Takes the next estimate; `tracker` holds the particles behind it.
    fn estimate(&mut self, estimate: &Estimate, tracker: &Tracker) -> Result<(), Error>;

    /// Completes the output of a session that ended well.
    fn finish(self: Box<Self>) -> Result<(), Error> {
        Ok(())
    }
}

impl Listener for PoseTableWriter {
    fn estimate(&mut self, estimate: &Estimate, _: &Tracker) -> Result<(), Error> {
        Ok(self.write(estimate)?)
    }

    fn finish(self: Box<Self>) -> Result<(), Error> {
        Ok(PoseTableWriter::finish(*self)?)
    }
}

/// A tracker and the outputs that it feeds.
pub struct Session {
    aligner: Aligner,
    tracker: Tracker,
    listeners: Vec<Box<dyn Listener>>,
    is_paused: Arc<AtomicBool>,
}

impl Session {
    /// A session with no listeners yet.
    pub fn new(tracker: Tracker) -> Self {
        Self { aligner: Aligner::default(), tracker, listeners: Vec::new(), is_paused: Arc::default() }
    }

    /// While this is set, live samples are dropped before anything sees them, which leaves a gap.
    pub fn pause_switch(&self) -> Arc<AtomicBool> {
        Arc::clone(&self.is_paused)
    }

    /// Adds an output.
    pub fn add_listener(&mut self, listener: impl Listener + 'static) {
        self.listeners.push(Box::new(listener));
    }

    /// Tracks time-ordered samples as fast as they come, keeping none, and then completes the outputs.
    pub fn replay(mut self, samples: impl IntoIterator<Item = Result<Sample, Error>>) -> Result<(), Error> {
        for sample in samples {
            let sample = sample?;
            self.listeners.iter_mut().try_for_each(|listener| listener.sample(&sample))?;
            if let Some(frame) = self.aligner.push(sample) {
                self.track(&frame)?;
            }
            if let Some(frame) = self.aligner.take_complete() {
                self.track(&frame)?;
            }
        }
        if let Some(frame) = self.aligner.finish() {
            self.track(&frame)?;
        }
        self.listeners.into_iter().try_for_each(Listener::finish)
    }

    fn track(&mut self, frame: &Frame) -> Result<(), Error> {
        let estimate = *self.tracker.step(frame)?;
        self.listeners.iter_mut().try_for_each(|listener| listener.estimate(&estimate, &self.tracker))
    }
}
