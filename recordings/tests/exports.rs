//! Small exports in each vendor's layout, whose right values are known.
#![allow(clippy::unwrap_used)]

use kinefold_models::{Angle, Sample, Truth, Vector};
use kinefold_recordings::{Import, open_samples, read_kit, read_motion};
use tempfile::TempDir;

const RATE: &str = "// Update Rate: 100.0Hz\n";
/// A quarter turn about X, which brings the sensor's Y up.
const Y_UP: &str = "0.707107,0.707107,0,0";

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }
    folder
}

/// Reads one of the files, or the folder for "", with the kit among them if there is one.
fn read(input: &str, files: &[(&str, &str)], rate_hz: Option<f64>) -> Result<Vec<Sample>, String> {
    let folder = folder(files);
    let kit = files.iter().find(|(name, _)| name.starts_with("kit")).map(|(name, _)| folder.path().join(name));
    let import = Import { kit: kit.map(|kit| read_kit(&kit).unwrap()), rate_hz };
    open_samples(&folder.path().join(input), &import).and_then(Iterator::collect).map_err(|error| error.to_string())
}

fn motion(name: &str, content: &str) -> Result<Truth, String> {
    read_motion(&folder(&[(name, content)]).path().join(name), None, None).map_err(|error| error.to_string())
}

fn mt(settings: &str, packets: &[u32]) -> String {
    let rows: String = packets.iter().map(|packet| format!("{packet},NaN,{Y_UP}\n")).collect();
    format!("{settings}PacketCounter,SampleTimeFine,Quat_q0,Quat_q1,Quat_q2,Quat_q3\n{rows}")
}

fn timeline(samples: &[Sample]) -> Vec<(f64, &'static str)> {
    samples.iter().map(|sample| (sample.time_s, sample.placement.name())).collect()
}

fn assert_refused<T: std::fmt::Debug>(outcome: Result<T, String>, phrase: &str) {
    let message = outcome.unwrap_err();
    assert!(message.contains(phrase), "{phrase:?} in {message}");
}

#[test]
fn packet_counters_align_through_wrap_loss_and_repeats() {
    let (a, b) = (mt(RATE, &[0, 0, 2]), mt(RATE, &[65534, 65535, 1]));
    let files = [("t_00B40001.txt", &*a), ("t_00B40002.txt", &b), ("t_00B40003.txt", &b)];
    assert_refused(read("", &files, None), "placement,id\n?,00B40001\n?,00B40002\n?,00B40003");
    let sensor = |id, name| {
        format!("<ExperimentalSensor name='{id}'><name_in_model>{name}</name_in_model></ExperimentalSensor>")
    };
    let mappings = format!("<a>{}{}</a>", sensor("_00B40001", "pelvis_imu"), sensor("_00B40002", "femur_l_imu"));
    for kit in [("kit.csv", "Placement;ID\npelvis;b40001\nThigh L;t_00B40002.txt"), ("kit.xml", &mappings)] {
        let samples = read("", &[&files[..], &[kit]].concat(), None).unwrap();
        let expected = [(0.0, "thigh_l"), (0.01, "thigh_l"), (0.02, "pelvis"), (0.03, "thigh_l"), (0.04, "pelvis")];
        assert_eq!(timeline(&samples), expected);
    }
    let with_kit = |kit| read("", &[&files[..], &[("kit.csv", kit)]].concat(), None);
    assert_refused(with_kit("placement,id\npelvis,00B40001\nhead,00B40009"), "names \"00B40009\"");
    assert_refused(with_kit("placement,id\npelvis,t"), "could be t_00B40001.txt or t_00B40002.txt");
}

#[test]
fn time_is_never_guessed() {
    let unstated = mt("", &[7, 8]);
    assert_refused(read("head.txt", &[("head.txt", &unstated)], None), "--rate-hz");
    assert_eq!(read("head.txt", &[("head.txt", &unstated)], Some(40.0)).unwrap()[1].time_s, 0.025);
    let stamped = unstated.replace("7,NaN", "7,4294967200").replace("8,NaN", "8,104");
    assert_eq!(read("head.txt", &[("head.txt", &stamped)], None).unwrap()[1].time_s, 0.02);
    assert_refused(read("head.txt", &[("head.txt", &mt(RATE, &[9, 5]))], None), "goes back from 9 to 5");
    assert_refused(read("head.txt", &[("head.txt", &mt(RATE, &[9; 20]))], None), "stays at 9");
    for (packets, phrase) in [([9000, 9001], "starts 90 s from"), ([500, 501], "ends before another")] {
        assert_refused(read("", &[("head.txt", &mt(RATE, &[0, 1])), ("chest.txt", &mt(RATE, &packets))], None), phrase);
    }
    let dot = format!("SyncStatus:,Un-synced\nSampleTimeFine,Quat_W,Quat_X,Quat_Y,Quat_Z\n5,{Y_UP}");
    assert_refused(read("", &[("head.csv", &dot), ("chest.csv", &dot)], None), "not synchronised");
}

/// Each holds a left shank with its Y up, turning about its X at 0.1 rad/s, in two samples 20 ms apart.
#[test]
fn every_vendor_arrives_in_the_one_convention() {
    let table =
        |head: &str, stamps: [&str; 2], row: &str| format!("{head}\n{},{row}\n{},{row}\n", stamps[0], stamps[1]);
    let xsens = |settings: &str, names: &str, cells: &str| {
        let head = format!("{RATE}{settings}PacketCounter,Acc_X,Acc_Y,Acc_Z,Gyr_X,Gyr_Y,Gyr_Z,{names}");
        table(&head, ["3", "5"], &format!("0,9.81,0,0.1,0,0,{cells}"))
    };
    let matrix = "Mat[1][1],Mat[2][1],Mat[3][1],Mat[1][2],Mat[2][2],Mat[3][2],Mat[1][3],Mat[2][3],Mat[3][3]";
    let dot = "sep=,\nDeviceTag:,Left Shin\n\nSampleTimeFine,Euler_X,Euler_Y,Euler_Z,FreeAcc_X,FreeAcc_Y,FreeAcc_Z,\
               Gyr_X,Gyr_Y,Gyr_Z";
    let apdm = "Time,L Ankle/Acceleration/X,L Ankle/Acceleration/Y,L Ankle/Acceleration/Z,L Ankle/Angular Velocity/X,\
                L Ankle/Angular Velocity/Y,L Ankle/Angular Velocity/Z,L Ankle/Orientation/Scalar,\
                L Ankle/Orientation/X,L Ankle/Orientation/Y,L Ankle/Orientation/Z\ns,m/s^2,m/s^2,m/s^2,rad/s,rad/s,rad/s";
    let apdm_7 = "Format=7,12,,,Left Ankle\nTime,Accelerometer,,,Gyroscope,,,Orientation\n,X,Y,Z,X,Y,Z,S,X,Y,Z";
    let inertial = "Timestamp (us),Gyroscope X (deg/s),Gyroscope Y (deg/s),Gyroscope Z (deg/s),Accelerometer X (g),\
                    Accelerometer Y (g),Accelerometer Z (g)";
    let frame = "<frame type='normal'><sensorOrientation>0.707107 0.707107 0 0</sensorOrientation>\
                 <sensorFreeAcceleration>0 0 0</sensorFreeAcceleration>\
                 <sensorAngularVelocity>0.1 0 0</sensorAngularVelocity></frame>";
    let mvnx = format!("<mvnx><subject frameRate='50'><sensor label='LeftLowerLeg'/>{frame}{frame}</subject></mvnx>");
    let (si, us) = (format!("0,9.81,0,0.1,0,0,{Y_UP}"), ["1000", "21000"]);
    let files = [
        ("LTibia.txt", xsens("", matrix, "1,0,0,0,0,1,0,-1,0")),
        ("shank_l.txt", xsens("// Coordinate system: NED\n", "Roll,Pitch,Yaw", "-90,0,0").replace(',', ";")),
        ("dot.csv", table(dot, ["4294957296", "10000"], "90,0,0,0,0,0,5.729578,0,0")),
        ("apdm.csv", table(apdm, ["0", "0.02"], &si)),
        ("apdm_7.csv", table(apdm_7, us, &si)),
        ("Left Lower Leg 64F61CB3 (UDP)/Quaternion.csv", table("Timestamp (us),W,X,Y,Z", us, Y_UP)),
        ("Left Lower Leg 64F61CB3 (UDP)/Inertial.csv", table(inertial, us, "5.729578,0,0,0,1,0")),
        ("suit.mvnx", mvnx.clone()),
    ];
    let files = files.each_ref().map(|(name, content)| (*name, content.as_str()));
    for (name, _) in files {
        let samples = read(name, &files, None).unwrap();
        assert_eq!(timeline(&samples), [(0.0, "shank_l"), (0.02, "shank_l")], "{name}");
        let reading = samples[1].reading;
        assert!((reading.world_from_sensor.unwrap() * Vector::y() - Vector::z()).norm() < 1e-5, "{name}");
        assert!((reading.force_m_s2.unwrap() - Vector::y() * 9.81).norm() < 1e-4, "{name}");
        assert!((reading.turn_rad_s.unwrap() - Vector::x() * 0.1).norm() < 1e-6, "{name}");
    }
    assert_refused(read("a.csv", &[("a.csv", &files[3].1.replace("rad/s", "deg/s"))], None), "is in \"deg/s\"");
    assert_refused(read("a.mvnx", &[("a.mvnx", &mvnx.replace("</mvnx>", ""))], None), "cut short");
    assert_refused(read("a.mvnx", &[("a.mvnx", &"<a>".repeat(100))], None), "nested over 64");
    assert_refused(motion("a.mvnx", &mvnx), "no orientation; tick that");
}

#[test]
fn opensense_tables_keep_their_times_and_skip_empty_cells() {
    let sto = format!(
        "DataType=Quaternion\nendheader\ntime\tcalcn_r_imu\ttorso_imu\n7.5\t{Y_UP}\t{Y_UP}\n7.51\t{Y_UP}\tnan,nan,nan,nan"
    );
    let samples = read("a.sto", &[("a.sto", &sto)], None).unwrap();
    assert_eq!(timeline(&samples), [(7.5, "chest"), (7.5, "foot_r"), (7.51, "foot_r")]);
    assert_refused(motion("a.sto", &sto), "no motion");
}

#[test]
fn opensim_knees_read_as_flexion_in_either_model_and_unit() {
    let knee = |settings: &str, names: &str, rows: &str| {
        let truth = motion("a.mot", &format!("{settings}\nendheader\ntime\t{names}\n{rows}"));
        truth.map(|truth| truth.angles_at(0.0)[Angle::KneeFlexionR].map(f64::round))
    };
    assert_eq!(knee("inDegrees=yes", "knee_angle_r", "0\t5\n0.1\t60"), Ok(Some(5.0)));
    assert_eq!(knee("inDegrees=yes", "knee_angle_r", "0\t5\n0.1\t-60"), Ok(Some(-5.0)));
    assert_eq!(knee("inDegrees=no", "/jointset/knee_r/knee_angle_r/value", "0\t-1"), Ok(Some(57.0)));
    assert_eq!(knee("inDegrees=yes", "knee_angle_r", "0\t5"), Ok(None));
    assert_eq!(knee("inDegrees=yes", "knee_angle_r\tknee_angle_r_beta", "0\t5\t0.09"), Ok(Some(5.0)));
    assert_refused(knee("version=1", "knee_angle_r", "0\t1"), "inDegrees=yes");
    assert_refused(knee("inDegrees=yes", "ground_force_vx", "0\t1"), "no column is a coordinate");
}
