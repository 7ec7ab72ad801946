"""The console in Chromium."""

import os
import shutil
from urllib.parse import quote

from centre import TOKEN, Case, eventually
from selenium import webdriver
from selenium.common.exceptions import NoSuchElementException, StaleElementReferenceException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

MARKUP = "<img src=x onerror=alert(1)> & <b>"
READER = "reader-token-0123456789"


def open_browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync"
    for flag in (
        flags.split() + ["disable-dev-shm-usage", "lang=en-US"] + ["no-sandbox"] * (os.geteuid() == 0)
    ):
        options.add_argument("--" + flag)
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    browser = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
    browser.execute_cdp_cmd("Emulation.setTimezoneOverride", {"timezoneId": "Asia/Tokyo"})
    return browser


def set_screen(browser, width, height, scale=1):
    metrics = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)


class Console(Case):
    @classmethod
    def setUpClass(cls):
        cls.browser = open_browser()
        cls.addClassCleanup(cls.browser.quit)

    def setUp(self):
        super().setUp()
        (self.folder / "tokens").write_text(f"viewer read * {READER}\n")
        self.centre = self.start("--tokens", "tokens", "--node", "one")
        self.addCleanup(self.browser.get, "about:blank")
        set_screen(self.browser, 1280, 900)
        self.browser.get(f"{self.centre.url}/#token={TOKEN}")
        self.sees("All is well")

    def tearDown(self):
        """A script error or a breach of the content policy shows in the log."""
        self.assertEqual(
            [entry for entry in self.browser.get_log("browser") if entry["source"] != "network"], []
        )

    def script(self, code):
        return self.browser.execute_script("return " + code)

    def text(self):
        return self.script("document.body.innerText")

    def sees(self, text):
        try:
            eventually(lambda: text in self.text())
        except AssertionError:
            self.fail(f"{text!r} is not in:\n{self.text()}")

    def visit(self, path, text):
        self.browser.get(f"{self.centre.url}/#/{path}")
        self.sees(text)

    def click(self, label):
        def attempt():
            try:
                self.browser.find_element(By.XPATH, f"//*[self::button or self::a][. = '{label}']").click()
                return True
            except (NoSuchElementException, StaleElementReferenceException):
                return False

        eventually(attempt)

    def press(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()

    def failing(self, name, reply="out of stock"):
        service = self.endpoint(
            lambda request: (500 if request.headers["Detent-Attempt"] == "1" else 200, reply)
        )
        self.centre.add("shop", name, url=service.url)
        return self.centre.outcome(self.centre.call("POST", f"triggers/shop/{name}/fire")["id"])["id"]

    def test_signing_in_and_out(self):
        self.assertNotIn(TOKEN, self.browser.current_url)
        self.assertEqual(self.browser.get_cookies(), [])
        self.centre.add("shop", "mail")
        self.click("Sign out")
        self.sees("Sign in")
        self.press("wrong", Keys.ENTER)
        self.sees("That token is not valid")
        self.press(Keys.BACKSPACE * 5, READER, Keys.ENTER)
        self.sees("viewer, read-only")
        self.visit("triggers/shop/mail", "It has not run yet")
        self.assertNotRegex(self.text(), "Fire now|Pause|Edit schedule")

    def test_a_failure_appears_by_itself_and_can_be_redone(self):
        run = self.failing("restock")
        self.sees("Needs attention")
        self.sees("HTTP 500")
        eventually(lambda: self.script("document.querySelectorAll('.timeline .mark.bad').length") == 1)
        self.click("Redo")
        self.assertEqual(self.centre.outcome(run, attempt=2)["status"], "succeeded")
        self.sees("All is well")
        self.visit("triggers/shop/restock", "out of stock")
        self.assertEqual(self.script("document.querySelectorAll('.charts .mark').length"), 3)

    def test_a_refused_file_shows_until_it_is_mended(self):
        good = '<tasks><task name="a" class="noop"/></tasks>'
        self.centre.stop()
        centre = self.start(tasks=good)
        self.browser.get(f"{centre.url}/#token={TOKEN}")
        (self.folder / "tasks.xml").write_text(good.replace("class", "clas"))
        self.sees("tasks.xml:1: unknown attribute 'clas'")
        (self.folder / "tasks.xml").write_text(good)
        self.sees("All is well")

    def test_a_node_whose_file_is_not_applied_shows(self):
        self.centre.stop()
        centre = self.start("--node", "one", tasks='<tasks><task name="a" class="noop"/></tasks>')
        self.browser.get(f"{centre.url}/#token={TOKEN}")
        (self.folder / "other.xml").write_text('<tasks><task name="b" class="noop"/></tasks>')
        other = self.start("other.xml", "--node", "two")
        self.sees("The nodes of default disagree")
        other.stop()
        self.sees("All is well")

    def test_saving_an_unchanged_schedule_does_not_run_a_one_shot_again(self):
        self.centre.add("shop", "mail", "in 1h")
        planned = self.centre.get("triggers/shop/mail")["next_fire_time"]
        self.visit("triggers/shop/mail", "Definition")
        self.click("Edit schedule")
        self.click("Save")
        eventually(lambda: not self.script("document.querySelector('dialog[open]') !== null"))
        self.assertEqual(self.centre.get("triggers/shop/mail")["next_fire_time"], planned)

    def test_no_redo_is_offered_for_an_attempt_that_a_retry_made_good(self):
        endpoint = self.endpoint(lambda request: (500 if request.headers["Detent-Attempt"] == "1" else 200, ""))
        self.centre.add("shop", "flaky", url=endpoint.url, retries=1, backoff="10ms")
        self.centre.outcome(self.centre.call("POST", "triggers/shop/flaky/fire")["id"], attempt=2)
        self.visit("runs", "HTTP 500")
        self.assertNotIn("Redo", self.text())

    def test_a_removed_trigger_and_a_bad_address_offer_nothing(self):
        self.centre.add("shop", "gone")
        self.centre.call("DELETE", "triggers/shop/gone")
        self.visit("triggers/shop/gone", "removed by")
        self.assertNotIn("Edit schedule", self.text())
        self.visit("triggers/shop/100%", "There is no such page.")

    def test_fire_cancel_and_drain(self):
        service = self.held_endpoint()
        self.centre.add("shop", "slow", url=service.url)
        self.visit("triggers/shop/slow", "It has not run yet")
        self.click("Fire now")
        eventually(lambda: service.requests)
        self.click("Cancel")
        self.sees("cancelled")
        self.visit("nodes", "alive")
        self.click("Drain")
        self.sees("Resume")
        self.visit("overview", "No node is taking work")
        self.centre.stop()
        self.sees("Detent cannot be reached")

    def test_search_pause_and_resume_by_keyboard(self):
        for name in ["mail", "report"]:
            self.centre.add("shop", name)
        self.visit("triggers", "mail")
        self.press("/", "REP")
        eventually(lambda: "mail" not in self.text())
        self.press(Keys.TAB * 5)
        for label, state in [("Pause", "paused"), ("Resume", "active")]:
            eventually(lambda: self.script("document.activeElement.textContent") == label)
            self.press(Keys.ENTER)
            eventually(lambda: self.centre.get("triggers/shop/report")["state"] == state)

    def test_the_editor_explains_previews_in_the_viewers_zone_and_saves(self):
        self.centre.add("shop", "mail")
        self.visit("triggers/shop/mail", "Definition")
        self.click("Edit schedule")
        schedule = self.browser.find_element(By.NAME, "schedule")
        schedule.clear()
        schedule.send_keys("61 3 * * *")
        self.sees(self.centre.request("GET", "next?schedule=61+3+*+*+*").json["error"])
        schedule.clear()
        schedule.send_keys("15 3 * * *")
        eventually(
            lambda: self.script("document.querySelector('.preview').textContent").count("12:15:00") == 5
        )
        self.assertIn("03:15", self.script("document.querySelector('.preview strong').textContent"))
        schedule.send_keys(Keys.ENTER)
        self.sees("Rescheduled mail")
        self.assertEqual(self.centre.get("triggers/shop/mail")["schedule"], "15 3 * * *")

        self.visit("tasks", "class noop")
        self.click("Add trigger")
        self.browser.find_element(By.NAME, "name").send_keys(Keys.END, "-again")
        self.click("daily 09:00")
        self.click("Save")
        self.sees("shop/mail-again")
        self.assertEqual(self.centre.get("triggers/shop/mail-again")["zone"], "Asia/Tokyo")

    def test_markup_stays_text_and_every_page_fits_a_phone(self):
        name = quote(MARKUP + "w" * 100, safe="")
        run = self.failing(name, f"<script>alert(1)</script>{MARKUP}" + "x" * 500)
        set_screen(self.browser, 360, 740)
        for path, title in [
            ("triggers", "Triggers"),
            (f"triggers/shop/{name}", "Latest output"),
            ("tasks", "What there is"),
            ("runs", "Every attempt"),
            (f"runs/{run}", "<script>"),
            ("overview", "Needs attention"),
        ]:
            self.visit(path, title)
            self.sees(MARKUP)
            self.assertEqual(self.script("document.querySelectorAll('main :is(img, b, script)').length"), 0)
            self.assertLessEqual(self.script("document.documentElement.scrollWidth"), 360, path)
        origins = self.script(
            "performance.getEntriesByType('resource').map((entry) => new URL(entry.name).origin)"
        )
        self.assertEqual(set(origins), {self.centre.url})
