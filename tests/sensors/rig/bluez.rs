//! As much of BlueZ as btleplug uses, on a private `dbus-daemon`, with DOT and WitMotion sensors in range.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use dbus::arg::{PropMap, RefArg, Variant};
use dbus::channel::Channel;
use dbus::{Message, MessageType};
use kinefold_models::Sample;
use kinefold_sensors::devices::{DOT, WITMOTION};

const ADAPTER: &str = "/org/bluez/hci0";
const DOT_CHARACTERISTICS: [u16; 7] = [0x1002, 0x2001, 0x2002, 0x2003, 0x2004, 0x3001, 0x7001];
const WITMOTION_CHARACTERISTICS: [u16; 2] = [0xFFE4, 0xFFE9];

pub fn bus_address(folder: &Path) -> String {
    format!("unix:path={}/bus", folder.display())
}

/// One device, and how it misbehaves.
#[derive(Default, Clone)]
pub struct Peer {
    pub is_dot: bool,
    pub name: Option<&'static str>,
    /// Remembered by BlueZ, but switched off or out of range.
    pub away: bool,
    /// Never answers a request to connect or disconnect.
    pub hangs: bool,
    /// How many more requests to connect it refuses.
    pub refusals: u32,
    /// The most that a notification holds.
    pub packet_bytes: usize,
    pub connected: bool,
    pub connections: u32,
    pub subscribed: Vec<u16>,
    /// A DOT's running mode, which locks its rate.
    pub mode: Option<u8>,
    pub rate_hz: u8,
    pub unlocked: bool,
}

impl Peer {
    pub fn dot() -> Self {
        Self { is_dot: true, name: Some("Movella DOT"), packet_bytes: 244, rate_hz: 60, ..Self::default() }
    }

    pub fn witmotion() -> Self {
        Self { name: Some("WT901BLE67"), packet_bytes: 244, rate_hz: 10, ..Self::default() }
    }

    fn characteristics(&self) -> &'static [u16] {
        if self.is_dot { &DOT_CHARACTERISTICS } else { &WITMOTION_CHARACTERISTICS }
    }

    fn uuid(&self, short: u16) -> String {
        let (head, tail) =
            if self.is_dot { ("1517", "4947-11e9-8646-d663bd873d93") } else { ("0000", "0000-1000-8000-00805f9a34fb") };
        format!("{head}{short:04x}-{tail}")
    }

    fn read(&self, characteristic: u16) -> Vec<u8> {
        match characteristic {
            0x1002 => (0..32).map(|at| if at == 24 { self.rate_hz } else { 0 }).collect(),
            0x2001 => vec![1, self.mode.is_some().into(), self.mode.unwrap_or(0)],
            _ => vec![77, 0],
        }
    }

    /// Gives the notification that answers, if any.
    fn write(&mut self, characteristic: u16, bytes: &[u8]) -> Option<Vec<u8>> {
        match (characteristic, bytes) {
            (0x1002, [16, ..]) if self.mode.is_none() && bytes.len() == 32 => self.rate_hz = bytes[24],
            (0x2001, [1, 0, _]) => self.mode = None,
            (0x2001, &[1, 1, mode]) => self.mode = self.mode.or(Some(mode)),
            (0xFFE9, [0xFF, 0xAA, 0x69, 0x88, 0xB5]) => self.unlocked = true,
            (0xFFE9, [0xFF, 0xAA, 0x03, 9, 0]) if self.unlocked => self.rate_hz = 100,
            // 3.87 V.
            (0xFFE9, [0xFF, 0xAA, 0x27, 0x64, 0]) => {
                return Some([&[0x55, 0x71, 0x64, 0, 0x83, 1][..], &[0; 14]].concat());
            }
            _ => {}
        }
        None
    }
}

pub struct Bluez {
    daemon: Child,
    bus: Arc<Bus>,
}

struct Bus {
    channel: Channel,
    peers: Mutex<Vec<Peer>>,
}

impl Bluez {
    pub fn start(folder: &Path, peers: Vec<Peer>) -> Self {
        let (address, config) = (bus_address(folder), folder.join("bus.conf"));
        let allowed = ["own", "send_destination", "receive_sender"].map(|right| format!("<allow {right}=\"*\"/>"));
        let policy = format!("<policy context=\"default\">{}</policy>", allowed.concat());
        let text = format!("<busconfig><listen>{address}</listen><auth>EXTERNAL</auth>{policy}</busconfig>");
        std::fs::write(&config, text).unwrap();
        let mut command = Command::new("dbus-daemon");
        command.args(["--nofork", "--print-address", "--config-file"]).arg(config).stdout(Stdio::piped());
        let mut daemon = command.spawn().unwrap();
        BufReader::new(daemon.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
        let mut channel = Channel::open_private(&address).unwrap();
        channel.register().unwrap();
        let own = "org.freedesktop.DBus";
        let request = Message::call_with_args(own, "/", own, "RequestName", ("org.bluez", 0_u32));
        channel.send_with_reply_and_block(request, Duration::from_secs(30)).unwrap();
        let bus = Arc::new(Bus { channel, peers: Mutex::new(peers) });
        let served = Arc::clone(&bus);
        // Waiting inside the library would hold up notifications, so this polls. It ends with the daemon.
        std::thread::spawn(move || {
            while served.channel.read_write(Some(Duration::ZERO)).is_ok() {
                match served.channel.pop_message() {
                    Some(call) if call.msg_type() == MessageType::MethodCall => served.serve(&call),
                    Some(_) => {}
                    None => std::thread::sleep(Duration::from_millis(2)),
                }
            }
        });
        Self { daemon, bus }
    }

    pub fn address(peer: usize) -> String {
        format!("D4:22:CD:00:00:{peer:02X}")
    }

    pub fn peers(&self) -> MutexGuard<'_, Vec<Peer>> {
        self.bus.peers.lock().unwrap()
    }

    /// Sends samples as the peer's state has it, after some noise, and says whether anyone was listening.
    pub fn send(&self, at: usize, noise: &[u8], samples: &[Sample]) -> bool {
        let peer = self.peers()[at].clone();
        let encode = [WITMOTION, DOT][usize::from(peer.is_dot)].bluetooth.as_ref().unwrap().encode;
        let (characteristic, mut values): (u16, Vec<Vec<u8>>) = match peer.mode {
            _ if !peer.is_dot => (0xFFE4, vec![samples.iter().flat_map(encode).collect()]),
            Some(26) => (0x2002, samples.iter().map(encode).collect()),
            // Time and quaternion come first in every mode, and a resting sensor has no free acceleration.
            Some(3) => (0x2003, samples.iter().map(|sample| [&encode(sample)[..20], &[0; 20]].concat()).collect()),
            Some(5) => (0x2004, samples.iter().map(|sample| encode(sample)[..20].into()).collect()),
            _ => return false,
        };
        values.insert(0, noise.into());
        let heard = peer.subscribed.contains(&characteristic);
        for value in values.iter().filter(|value| heard && !value.is_empty()) {
            self.bus.notify(at, characteristic, &value[..value.len().min(peer.packet_bytes)]);
        }
        heard
    }

    /// Takes a peer out of range, which drops its link, or brings it back.
    pub fn set_away(&self, at: usize, away: bool) {
        let peer = &mut self.peers()[at];
        if !std::mem::replace(&mut peer.away, away) && away {
            (peer.connected, peer.subscribed) = (false, Vec::new());
        }
    }
}

impl Drop for Bluez {
    fn drop(&mut self) {
        let _ = self.daemon.kill().and_then(|()| self.daemon.wait());
    }
}

fn device_path(at: usize) -> String {
    format!("{ADAPTER}/dev_{}", Bluez::address(at).replace(':', "_"))
}

fn put(map: &mut PropMap, name: &str, value: impl RefArg + 'static) {
    map.insert(name.into(), Variant(Box::new(value)));
}

/// The properties of the adapter, or of the peer's object that has `depth` parts after the adapter's path.
fn properties(object: Option<(usize, &Peer)>, depth: usize, characteristic: u16) -> PropMap {
    let mut map = PropMap::new();
    put(&mut map, "AddressType", "public".to_owned());
    let Some((at, peer)) = object else {
        let texts =
            [("Address", "00:1A:7D:00:00:01"), ("Name", "a"), ("Alias", "a"), ("Modalias", "usb:v1D6Bp0246d0542")];
        texts.into_iter().for_each(|(name, text)| put(&mut map, name, text.to_owned()));
        ["Powered", "Discovering"].into_iter().for_each(|name| put(&mut map, name, true));
        return map;
    };
    if depth > 1 {
        put(&mut map, "UUID", peer.uuid(characteristic));
        put(&mut map, "Primary", true);
        put(&mut map, "Flags", ["read", "write", "notify"].map(String::from).to_vec());
        return map;
    }
    put(&mut map, "Address", Bluez::address(at));
    ["Paired", "Trusted", "Blocked", "LegacyPairing"].into_iter().for_each(|name| put(&mut map, name, false));
    ["Connected", "ServicesResolved"].into_iter().for_each(|name| put(&mut map, name, peer.connected));
    peer.name.into_iter().for_each(|name| put(&mut map, "Name", name.to_owned()));
    if !peer.away {
        put(&mut map, "RSSI", -50_i16);
    }
    if peer.is_dot {
        let data = HashMap::from([(0x0886_u16, Variant(Box::new(vec![0_u8]) as Box<dyn RefArg>))]);
        put(&mut map, "ManufacturerData", data);
    }
    map
}

impl Bus {
    fn send(&self, message: Message) {
        let _ = self.channel.send(message);
        self.channel.flush();
    }

    fn notify(&self, at: usize, characteristic: u16, value: &[u8]) {
        let (path, mut changed) = (format!("{}/service0001/char{characteristic:04x}", device_path(at)), PropMap::new());
        put(&mut changed, "Value", value.to_vec());
        let signal = Message::new_signal(path, "org.freedesktop.DBus.Properties", "PropertiesChanged").unwrap();
        self.send(signal.append3("org.bluez.GattCharacteristic1", changed, Vec::<String>::new()));
    }

    fn serve(&self, call: &Message) {
        let (path, member, mut peers) = (call.path().unwrap(), call.member().unwrap(), self.peers.lock().unwrap());
        let depth = path.matches('/').count().saturating_sub(3);
        let characteristic = path.split_once("char").map_or(0, |(_, short)| u16::from_str_radix(short, 16).unwrap());
        let at = (0..peers.len()).find(|&at| path.starts_with(&device_path(at)));
        let own = || properties(at.map(|at| (at, &peers[at])), depth, characteristic);
        let reply = call.method_return();
        let reply = match (&*member, at) {
            ("GetManagedObjects", _) => {
                let object = |path: String, interface, map| (dbus::Path::from(path), HashMap::from([(interface, map)]));
                let devices = peers.iter().enumerate();
                let devices =
                    devices.map(|peer| object(device_path(peer.0), "org.bluez.Device1", properties(Some(peer), 1, 0)));
                let all: HashMap<_, _> = devices.chain([object(ADAPTER.into(), "org.bluez.Adapter1", own())]).collect();
                reply.append1(all)
            }
            ("GetAll", _) => reply.append1(own()),
            ("Get", _) => reply.append1(own().remove(call.read2::<&str, &str>().unwrap().1).unwrap()),
            ("Introspect", Some(at)) => {
                let children: Vec<_> = match depth {
                    1 => vec!["service0001".into()],
                    2 => peers[at].characteristics().iter().map(|short| format!("char{short:04x}")).collect(),
                    _ => Vec::new(),
                };
                let nodes: String = children.iter().map(|name| format!("<node name=\"{name}\"/>")).collect();
                reply.append1(format!("<node>{nodes}</node>"))
            }
            ("Connect" | "Disconnect", Some(at)) if peers[at].hangs => return,
            ("Connect", Some(at)) if !peers[at].away && peers[at].refusals == 0 => {
                peers[at].connected = true;
                peers[at].connections += 1;
                reply
            }
            ("Disconnect", Some(at)) => {
                (peers[at].connected, peers[at].subscribed) = (false, Vec::new());
                reply
            }
            (_, Some(at)) if !peers[at].connected => {
                peers[at].refusals = peers[at].refusals.saturating_sub(1);
                call.error(&"org.bluez.Error.Failed".into(), c"le-connection-abort-by-local")
            }
            ("StartNotify", Some(at)) => {
                peers[at].subscribed.push(characteristic);
                reply
            }
            ("ReadValue", Some(at)) => reply.append1(peers[at].read(characteristic)),
            ("WriteValue", Some(at)) => {
                let answer = peers[at].write(characteristic, &call.read1::<Vec<u8>>().unwrap());
                answer.into_iter().for_each(|answer| self.notify(at, 0xFFE4, &answer));
                reply
            }
            _ => reply,
        };
        self.send(reply);
    }
}
