"""Operates the dashboard's charts with Playwright."""

from playwright.sync_api import expect

GET_TRACES_SCRIPT = """plot => plot.chartView.figure.data.map(({name, type, marker, x}) => {
    const n = x.bdata === undefined ? x.length : atob(x.bdata).length / Number(x.dtype[1]);
    return [name, {type, color: marker?.color, n}];
})"""


class ChartDriver:
    """The chart methods of `Dashboard`, which provides `page` and `wait_until_idle`."""

    def get_chart(self, title):
        return self.page.locator(f'[aria-label="{title}"] .js-plotly-plot')

    def get_page_coordinates(self, title, x, y):
        """Return the page coordinates of the data point (`x`, `y`) of a chart."""
        self.get_chart(title).scroll_into_view_if_needed()
        script = """(plot, [x, y]) => {
            const box = plot.getBoundingClientRect(), {xaxis, yaxis} = plot._fullLayout;
            return [box.x + xaxis._offset + xaxis.d2p(x), box.y + yaxis._offset + yaxis.d2p(y)];
        }"""
        return self.get_chart(title).evaluate(script, [x, y])

    def hover_point(self, title, x, y):
        self.page.mouse.move(*self.get_page_coordinates(title, x, y), steps=3)
        self.page.wait_for_timeout(200)  # Plotly throttles its hover labels

    def click_point(self, title, x, y):
        self.hover_point(title, x, y)  # Plotly reports a click only on a point that is already hovered
        self.page.mouse.down()
        self.page.mouse.up()
        self.wait_until_idle()

    def drag_lasso(self, title, corners):
        self.get_chart(title).locator("[data-val=lasso]").click()
        self.drag_path(title, corners)

    def drag_path(self, title, corners):
        """Drag the active tool through `corners`, which are in data coordinates."""
        first_point, *other_points = (self.get_page_coordinates(title, *corner) for corner in corners)
        self.page.mouse.move(*first_point)
        self.page.mouse.down()
        for corner in other_points:
            self.page.mouse.move(*corner, steps=4)
        self.page.mouse.up()
        self.wait_until_idle()

    def get_traces(self, title):
        """Return the type, the marker color and the point count n of each trace of a chart, by trace name."""
        expect(self.get_chart(title)).to_be_visible()
        return dict(self.get_chart(title).evaluate(GET_TRACES_SCRIPT))

    def get_canvas_pixel(self, title, x, y):
        """Return the red, green, blue and alpha that a chart's canvas has at the data point (`x`, `y`)."""
        script = """({chartView: {canvas}}, [x, y]) => {
            const box = canvas.getBoundingClientRect(), scale = canvas.width / box.width;
            return [...canvas.getContext("2d").getImageData(scale * (x - box.x), scale * (y - box.y), 1, 1).data];
        }"""
        return self.get_chart(title).evaluate(script, self.get_page_coordinates(title, x, y))
