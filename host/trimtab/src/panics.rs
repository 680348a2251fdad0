//! A panic ends the host. The runtime would end only its task, and leave half-changed state to the others.

/// Makes every later panic, on any thread, end the process once it has been reported.
pub fn make_fatal() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        std::process::exit(101);
    }));
}

#[cfg(test)]
mod tests {
    const CHILD: &str = "TRIMTAB_TEST_PANIC";

    #[tokio::test]
    async fn a_panic_in_a_detached_task_ends_the_process() {
        if std::env::var_os(CHILD).is_some() {
            super::make_fatal();
            return drop(tokio::spawn(async { panic!("on purpose") }).await);
        }
        let mut child = std::process::Command::new(std::env::current_exe().unwrap());
        let output = child.args(["a_panic_in_a_detached_task", "--nocapture"]).env(CHILD, "1").output().unwrap();
        assert_eq!(output.status.code(), Some(101));
        assert!(String::from_utf8_lossy(&output.stderr).contains("on purpose"));
    }
}
