//! The terminal: drawing, and keys.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};
use crossterm::style::{Print, Stylize};
use crossterm::terminal::{self, Clear, ClearType};
use crossterm::{cursor, execute, queue};
use unicode_truncate::UnicodeTruncateStr;

use super::view::View;
use super::watch::Watch;

const POLL: Duration = Duration::from_millis(200);
const KEYS: &str = "q quit · ←→ sort · r reverse · ↑↓ scroll · w whole run or last interval";

/// The alternate screen in raw mode, until it is dropped.
struct Screen;

impl Screen {
    fn enter() -> io::Result<Self> {
        terminal::enable_raw_mode()?;
        let screen = Self;
        execute!(io::stdout(), terminal::EnterAlternateScreen, cursor::Hide)?;
        Ok(screen)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        _ = execute!(io::stdout(), cursor::Show, terminal::LeaveAlternateScreen);
        _ = terminal::disable_raw_mode();
    }
}

/// Shows the view until the user quits.
pub fn run(watch: &mut Watch, view: &mut View) -> io::Result<()> {
    // Dying by a signal would leave the terminal in raw mode.
    let is_stopped = Arc::new(AtomicBool::new(false));
    #[cfg(target_os = "linux")]
    for &signal in signal_hook::consts::TERM_SIGNALS {
        signal_hook::flag::register(signal, Arc::clone(&is_stopped))?;
    }
    let _screen = Screen::enter()?;
    let (mut next_poll, mut is_stale) = (Instant::now(), true);
    while !is_stopped.load(Relaxed) {
        if Instant::now() >= next_poll {
            if watch.poll() {
                view.update(watch);
                is_stale = true;
            }
            next_poll = Instant::now() + POLL;
        }
        if std::mem::take(&mut is_stale) {
            draw(watch, view)?;
        }
        if event::poll(next_poll.saturating_duration_since(Instant::now()))? {
            match event::read()? {
                Event::Key(key) if key.is_release() => {}
                Event::Key(key) if quits(key) => break,
                Event::Key(key) => press(key.code, watch, view)?,
                _ => {}
            }
            is_stale = true;
        }
    }
    Ok(())
}

fn quits(key: KeyEvent) -> bool {
    matches!(key.code, KeyCode::Char('q' | 'Q') | KeyCode::Esc)
        || key.code == KeyCode::Char('c') && key.modifiers.contains(KeyModifiers::CONTROL)
}

fn press(key: KeyCode, watch: &Watch, view: &mut View) -> io::Result<()> {
    let page = usize::from(terminal::size()?.1).saturating_sub(8).max(1);
    let columns = view.columns();
    let at = columns.iter().position(|&column| column == view.sort).unwrap_or(0);
    match key {
        KeyCode::Left | KeyCode::Char('<') => {
            view.sort = columns[(at + columns.len() - 1) % columns.len()];
        }
        KeyCode::Right | KeyCode::Char('>') => view.sort = columns[(at + 1) % columns.len()],
        KeyCode::Char('r') => view.is_reversed ^= true,
        KeyCode::Char('w') => {
            view.shows_whole_run ^= true;
            view.update(watch);
        }
        KeyCode::Up => view.scroll = view.scroll.saturating_sub(1),
        KeyCode::Down => view.scroll = view.scroll.saturating_add(1),
        KeyCode::PageUp => view.scroll = view.scroll.saturating_sub(page),
        KeyCode::PageDown => view.scroll = view.scroll.saturating_add(page),
        KeyCode::Home => view.scroll = 0,
        KeyCode::End => view.scroll = usize::MAX,
        _ => {}
    }
    view.order();
    Ok(())
}

fn draw(watch: &Watch, view: &mut View) -> io::Result<()> {
    let (width, height) = terminal::size()?;
    let (mut lines, mut foot) = (view.heading(watch), view.legend());
    foot.push(KEYS.into());
    let (titles, body) = (lines.len(), usize::from(height).saturating_sub(foot.len()));
    lines.extend(view.table(width.into(), body.saturating_sub(titles)));
    lines.resize(body, String::new());

    // In one write, so that it does not flicker.
    let mut frame = Vec::new();
    for (row, line) in (0..height).zip(lines.iter().chain(&foot)) {
        let text = line.unicode_truncate(width.into()).0;
        queue!(frame, cursor::MoveTo(0, row), Clear(ClearType::UntilNewLine))?;
        queue!(
            frame,
            Print(if usize::from(row) == titles { text.reverse() } else { text.stylize() })
        )?;
    }
    let mut out = io::stdout().lock();
    out.write_all(&frame)?;
    out.flush()
}
