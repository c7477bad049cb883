"""Headless Chromium."""
import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

from harness.support import need_program, wait_for

# Chromium would otherwise call its makers.
ARGUMENTS = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage",
             "--no-proxy-server", "--disable-background-networking", "--window-size=1360,900",
             "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


class Browser:
    def __init__(self, downloads):
        need_program("chromedriver")
        options = webdriver.ChromeOptions()
        for argument in ARGUMENTS:
            options.add_argument(argument)
        options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        options.ignore_local_proxy_environment_variables()
        self.downloads = downloads
        self.driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")),
                                       options=options)

    def open(self, daemon, view=""):
        self.driver.get(f"{daemon.url}/#{view}")

    def overlay(self, route, change):
        """Has `change`, a JavaScript function, alter the route's answers from the next load on.

        Returns a function that undoes that. It stands in for hardware that a test host lacks.
        """
        source = f"""{{ const real = fetch; fetch = async (url, options) => {{
            const reply = await real(url, options);
            if (!url.startsWith("api/v1/{route}")) return reply;
            const body = await reply.json();
            ({change})(body);
            return Response.json(body); }}; }}"""
        added = self.driver.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument",
                                            {"source": source})
        return lambda: self.driver.execute_cdp_cmd(
            "Page.removeScriptToEvaluateOnNewDocument", added)

    def script(self, expression):
        return self.driver.execute_script(f"return {expression}")

    def text(self, selector="body"):
        return self.script(f"document.querySelector({selector!r})?.innerText ?? ''")

    def wait_text(self, wanted, selector="body"):
        wait_for(lambda: wanted in self.text(selector), f"{wanted!r} in {selector}", pause=0.2)

    def find(self, selector):
        return wait_for(lambda: self.driver.find_elements(By.CSS_SELECTOR, selector), selector)[0]

    def click(self, text):
        path = f"//*[self::a or self::button][text()={text!r}]"
        wait_for(lambda: self.driver.find_elements(By.XPATH, path), text)[0].click()

    def lines(self, index=0):
        """What a chart shows, by label."""
        self.find("canvas")
        return dict(self.script(
            f"Chart.getChart(document.querySelectorAll('canvas')[{index}]).data.datasets"
            ".map((line) => [line.label, line.data.map((point) => [point.x, point.y])])"))

    def errors(self):
        return [entry["message"] for entry in self.driver.get_log("browser")
                if entry["level"] in ("WARNING", "SEVERE")]
