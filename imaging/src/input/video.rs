//! Video, decoded by an installed `ffmpeg`.

use std::ffi::OsString;
use std::io::{ErrorKind, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::raster::checked_shape;
use super::{blame, checked_count};
use crate::{Error, Grid, Result, Scan};

pub(super) struct Video {
    path: PathBuf,
    /// The grid of one frame.
    pub grid: Grid,
    pub interval_s: Option<f64>,
}

impl Video {
    pub fn open(path: &Path) -> Result<Self> {
        // A YUV4MPEG stream starts with a line such as `YUV4MPEG2 W640 H480 F25:1 Ip A1:1`.
        let mut start = Vec::new();
        ffmpeg(path, &["-frames:v", "1", "-pix_fmt", "gray", "-f", "yuv4mpegpipe"], |output| {
            let read =
                output.take(200).read_to_end(&mut start).and_then(|_| std::io::copy(output, &mut std::io::sink()));
            read.map(drop).map_err(|cause| Error::read(path, cause))
        })?;
        let line = String::from_utf8_lossy(start.split(|&byte| byte == b'\n').next().unwrap_or_default());
        let field = |letter| line.split(' ').skip(1).find_map(|word| word.strip_prefix::<char>(letter));
        let side = |letter| field(letter).and_then(|side| side.parse().ok()).unwrap_or(0);
        let ratio = |letter| {
            let (above, below) = field(letter)?.split_once(':')?;
            Some(above.parse::<f64>().ok()? / below.parse::<f64>().ok()?).filter(|ratio| ratio.is_normal())
        };
        let mut grid = Grid::new(blame(path, checked_shape(3, side('W'), side('H'), u64::MAX))?.size);
        grid.spacing_mm.x = ratio('A').unwrap_or(1.0);
        Ok(Self { path: path.into(), grid, interval_s: ratio('F').map(f64::recip) })
    }

    /// Hands each stored frame to `visit` once, as red, green and blue bytes of the given size.
    pub fn each(&self, [width, height, _]: [usize; 3], mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        // Stamping the frames a second apart keeps every version of ffmpeg from repeating or dropping any.
        let filter = format!("setpts=N/TB,scale={width}:{height}:flags=area");
        ffmpeg(&self.path, &["-vf", &filter, "-r", "1", "-pix_fmt", "rgb24", "-f", "rawvideo"], |output| {
            let mut frame = vec![0; 3 * width * height];
            loop {
                match output.read_exact(&mut frame) {
                    Ok(()) => visit(&frame)?,
                    Err(end) if end.kind() == ErrorKind::UnexpectedEof => return Ok(()),
                    Err(cause) => return Err(Error::read(&self.path, cause)),
                }
            }
        })
    }
}

pub(super) fn read(path: &Path) -> Result<Scan> {
    let video = Video::open(path)?;
    let (mut grid, mut bytes) = (video.grid.clone(), Vec::new());
    grid.size[2] = 0;
    video.each(video.grid.size, |frame| {
        grid.size[2] += 1;
        blame(path, checked_count(&[grid.size[0], grid.size[1], grid.size[2], 3]))?;
        bytes.extend_from_slice(frame);
        Ok(())
    })?;
    blame(path, checked_count(&grid.size))?;
    Ok(Scan { interval_s: video.interval_s, ..Scan::new(grid, 3, bytes.into_iter().map(f32::from).collect()) })
}

/// Runs ffmpeg on the first video stream of a local file, and lets `consume` read all that it writes.
fn ffmpeg(path: &Path, options: &[&str], consume: impl FnOnce(&mut dyn Read) -> Result<()>) -> Result<()> {
    let failed = |cause| Error::read(path, cause);
    // With the prefix and the whitelist, neither the name nor the content can send ffmpeg to the network.
    let mut input = OsString::from("file:");
    input.push(path);
    // A file, since a full pipe would stall ffmpeg while we wait for its frames.
    let mut log = tempfile::tempfile().map_err(failed)?;
    let mut command = Command::new("ffmpeg");
    command.args(["-nostdin", "-v", "error", "-protocol_whitelist", "file", "-i"]).arg(input);
    command.args(["-map", "0:v:0"]).args(options).arg("pipe:1");
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(log.try_clone().map_err(failed)?);
    let mut child = command.spawn().map_err(|cause| {
        let remedy = "install ffmpeg and put it on the PATH, or give a folder of the video's frames";
        Error::in_file(path, format!("reading video needs ffmpeg, which could not be started ({cause}); {remedy}"))
    })?;
    let consumed = child.stdout.take().map_or(Ok(()), |mut output| consume(&mut output));
    if consumed.is_err() {
        // It may have ended already.
        let _ = child.kill();
    }
    let status = child.wait().map_err(failed)?;
    consumed?;
    let mut said = Vec::new();
    log.rewind().and_then(|()| log.take(1 << 16).read_to_end(&mut said)).map_err(failed)?;
    let said = String::from_utf8_lossy(&said);
    // ffmpeg ends with success on a file that was cut, after decoding what is left of it.
    let cut = said.lines().find(|line| line.contains("partial file") || line.contains("ended prematurely"));
    match cut.or((!status.success()).then(|| said.lines().next().unwrap_or("it gave no reason"))) {
        Some(cause) => Err(Error::in_file(path, format!("ffmpeg cannot decode it ({cause}); copy or export it again"))),
        None => Ok(()),
    }
}
