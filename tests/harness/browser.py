"""Headless Chromium."""
import contextlib
import re
import shutil

from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

from harness.support import need_program, wait_for

# Chromium would otherwise call its makers.
ARGUMENTS = ["--headless=new", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage",
             "--no-proxy-server", "--disable-background-networking", "--window-size=1360,900",
             "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
ALLOW, BLOCK = 1, 2

# WebDriver aims in one task and clicks in another, and a refresh between them may move the target.
CLICK = """
const [selector, text] = arguments;
const target = [...document.querySelectorAll(selector)]
    .find((each) => text === null || each.textContent === text);
const isExposed = () => [...target.getClientRects()].some(({ x, y, width, height }) =>
    target.contains(document.elementFromPoint(x + width / 2, y + height / 2)));
if (target && !isExposed()) target.scrollIntoView({ block: "center" });
if (!target || !isExposed()) return false;
target.focus({ preventScroll: true });
target.click();
return true;"""


class Browser:
    def __init__(self, downloads, storage=True):
        need_program("chromedriver")
        options = webdriver.ChromeOptions()
        for argument in ARGUMENTS:
            options.add_argument(argument)
        options.add_experimental_option("prefs", {
            "download.default_directory": str(downloads),
            "profile.default_content_setting_values.cookies": ALLOW if storage else BLOCK})
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        if hasattr(options, "ignore_local_proxy_environment_variables"):  # or it knows no proxy
            options.ignore_local_proxy_environment_variables()
        self.downloads = downloads
        self.driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")),
                                       options=options)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.driver.quit()

    @contextlib.contextmanager
    def visit(self):
        """Ends on a blank page, and checks that the console stayed clean."""
        self.errors()
        yield self
        errors = self.errors()
        self.driver.get("about:blank")
        assert not errors

    @contextlib.contextmanager
    def sized(self, width, height=800):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})
        try:
            yield
        finally:
            self.driver.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})

    @contextlib.contextmanager
    def unreachable(self, route):
        """Requests for what starts with `route` fail, as if the connection had broken."""
        self.driver.execute_cdp_cmd("Network.enable", {})
        self.driver.execute_cdp_cmd("Network.setBlockedURLs", {"urls": [f"*/api/v1/{route}*"]})
        try:
            yield
        finally:
            self.driver.execute_cdp_cmd("Network.setBlockedURLs", {"urls": []})
            self.driver.execute_cdp_cmd("Network.disable", {})

    def open(self, daemon, view=""):
        self.driver.get(f"{daemon.url}/#{view}")
        self.script("performance.setResourceTimingBufferSize(10000)")

    def script(self, expression):
        return self.driver.execute_script(f"return {expression}")

    def text(self, selector="body"):
        return self.script(f"document.querySelector({selector!r})?.innerText ?? ''")

    def texts(self, selector):
        return self.script(f"[...document.querySelectorAll({selector!r})].map((e) => e.innerText)")

    def wait_match(self, pattern, selector="body"):
        try:
            return wait_for(lambda: re.search(pattern, self.text(selector)),
                            f"{pattern!r} in {selector}", pause=0.2)
        except AssertionError as error:
            raise AssertionError(f"{error}, which has {self.text(selector)!r}") from None

    def wait_text(self, wanted, selector="body"):
        self.wait_match(re.escape(wanted), selector)

    def rows(self, selector):
        """Of the tables in it, with each field under its heading."""
        return self.script(
            f"[...document.querySelectorAll({selector + ' tbody tr'!r})].map((row) => Object"
            ".fromEntries([...row.cells].map((cell) => [cell.dataset.heading, cell.innerText])))")

    def requests(self, route):
        """How often the page has asked for it."""
        return self.script("performance.getEntriesByType('resource')"
                           f".filter((each) => each.name.includes('api/v1/{route}')).length")

    def wait_refreshes(self, count):
        wanted = self.requests("status") + count
        wait_for(lambda: self.requests("status") >= wanted, "refreshes", pause=0.2)

    def find(self, selector):
        return wait_for(lambda: self.driver.find_elements(By.CSS_SELECTOR, selector), selector)[0]

    def control(self, text):
        path = f"//*[self::a or self::button][text()={text!r}]"
        return wait_for(lambda: self.driver.find_elements(By.XPATH, path), text)[0]

    def click_on(self, selector, text=None):
        """Once it is there, and a pointer could reach it."""
        wait_for(lambda: self.driver.execute_script(CLICK, selector, text),
                 f"{text or selector} to take a click")

    def click(self, text):
        self.click_on("a, button", text)

    def double_click(self, text):
        ActionChains(self.driver).double_click(self.control(text)).perform()

    def overflow(self):
        """The start of whatever is wider than the window, or than its own box."""
        return self.script("[...document.querySelectorAll('html, section, .scroll, th, td')]"
                           ".filter((each) => each.scrollWidth > each.clientWidth + 1)"
                           ".map((each) => `${each.tagName}: ${each.innerText.slice(0, 60)}`)")

    def wait_fit(self):
        """A chart follows its box only at the next frame."""
        try:
            wait_for(lambda: not self.overflow(), f"{self.driver.current_url} to fit", pause=0.1)
        except AssertionError as error:
            raise AssertionError(
                f"{error} in {self.script('innerWidth')} pixels: {self.overflow()}") from None

    def lines(self, index=0):
        """What a chart shows, by label."""
        self.find("canvas")
        return dict(self.script(
            f"Chart.getChart(document.querySelectorAll('canvas')[{index}]).data.datasets"
            ".map((line) => [line.label, line.data.map((point) => [point.x, point.y])])"))

    def labels_are_apart(self):
        """Of the x axes of all charts."""
        return self.script("""Object.values(Chart.instances).every(({ ctx, scales: { x } }) => {
            ctx.font = Chart.helpers.toFont({}).string;
            const edge = (index, side) => x.getPixelForTick(index)
                + side * ctx.measureText(x.ticks[index].label).width / 2;
            return x.ticks.length
                && x.ticks.slice(1).every((_, index) => edge(index, 1) < edge(index + 1, -1)); })
        """)

    def chart(self, title):
        """A chart of series, once it is drawn: its points and colours by label, and its axis."""
        return wait_for(lambda: self.script(f"""((chart) => chart && {{
            description: chart.canvas.ariaLabel, top: chart.scales.y.max,
            lines: Object.fromEntries(chart.data.datasets.map((line) => [line.label, line.data])),
            colours: Object.fromEntries(chart.data.datasets.filter((line) => line.label)
                .map((line) => [line.label, line.borderColor])),
            joined: chart.data.datasets.some((line) => line.spanGaps ?? chart.options.spanGaps),
        }})(window.Chart?.getChart(document.querySelector('[aria-label^="{title} over"]')))"""),
                        f"the chart of {title}", pause=0.2)

    def errors(self):
        return [entry["message"] for entry in self.driver.get_log("browser")
                if entry["level"] in ("WARNING", "SEVERE")
                and "ERR_BLOCKED_BY_CLIENT" not in entry["message"]]
