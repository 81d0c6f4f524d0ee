//! Hands samples from the sensors' tasks to the filter's own thread.

use std::pin::pin;
use std::sync::atomic::Ordering;
use std::thread::{self, Thread};
use std::time::Duration;

use kinefold_models::Sample;
use kinefold_sensors::Sensors;
use ringbuf::traits::{Consumer, Observer, Producer, Split};
use ringbuf::{HeapCons, HeapProd, HeapRb};
use tokio::sync::oneshot;
use tokio::time::sleep;

use crate::{Error, Session};

/// Samples that may wait for the filter: over ten seconds of six sensors at 100 Hz.
const RING_SAMPLES: usize = 8192;

impl Session {
    /// Tracks the sensors until `stop` is ready, and then completes the outputs with every sample that arrived.
    ///
    /// It fails at once if no port can be opened. After a first reading, no trouble with a sensor ends it.
    pub async fn live(self, mut sensors: Sensors, stop: impl Future<Output = ()>) -> Result<(), Error> {
        let (producer, consumer) = HeapRb::new(RING_SAMPLES).split();
        let ((report, mut outcome), is_paused) = (oneshot::channel(), self.pause_switch());
        let filter = thread::spawn(move || {
            let _ = report.send(self.replay(samples(consumer)));
        });
        let mut feed = Feed { producer: Some(producer), filter: filter.thread().clone() };
        let (mut stop, mut heard) = (pin!(stop), false);
        let outcome = loop {
            tokio::select! {
                // The filter fails by itself on a full disk or a sensor that its model does not know.
                outcome = &mut outcome => break outcome,
                sample = sensors.next_until(stop.as_mut()) => {
                    let Some(sample) = sample else {
                        if !heard {
                            let statuses = sensors.board().borrow().clone();
                            feed.push(Err(Error::NothingHeard(statuses))).await;
                        }
                        drop(feed);
                        break outcome.await;
                    };
                    heard = true;
                    if !is_paused.load(Ordering::SeqCst) { feed.push(Ok(sample)).await; }
                }
            }
        };
        sensors.finish().await;
        match (outcome, filter.join()) {
            (_, Err(panic)) => std::panic::resume_unwind(panic),
            (outcome, Ok(())) => outcome.unwrap_or(Err(Error::Interrupted)),
        }
    }
}

type Item = Result<Sample, Error>;

/// The writing end of the ring. Dropping it tells the filter that no more will come.
struct Feed {
    producer: Option<HeapProd<Item>>,
    filter: Thread,
}

impl Feed {
    /// Waits while the ring is full rather than lose a sample.
    async fn push(&mut self, mut item: Item) {
        while let Some(producer) = self.producer.as_mut().filter(|producer| producer.read_is_held()) {
            let Err(refused) = producer.try_push(item) else { break };
            item = refused;
            sleep(Duration::from_millis(1)).await;
        }
        self.filter.unpark();
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        // The ring must be closed before the filter wakes to look.
        self.producer = None;
        self.filter.unpark();
    }
}

/// What comes through the ring until it is closed and empty, sleeping in between.
fn samples(mut consumer: HeapCons<Item>) -> impl Iterator<Item = Item> {
    std::iter::from_fn(move || {
        loop {
            let open = consumer.write_is_held();
            match consumer.try_pop() {
                None if open => thread::park(),
                item => return item,
            }
        }
    })
}
