"""The dashboard, with the routes beside Streamlit's own."""

import streamlit as st

from pages.components.server.lifespan import manage_lifespan
from pages.components.server.routes import MIDDLEWARE, ROUTES
from pages.components.shell import run_dashboard


def main() -> None:
    run_dashboard()


if __name__ == "__main__":  # run as a plain script, as by Streamlit's AppTest
    main()
else:
    app = st.App(main, routes=ROUTES, middleware=MIDDLEWARE, lifespan=manage_lifespan)
