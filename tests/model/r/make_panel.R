# Writes panel.csv, and the results of fixest and sandwich on it to panel_results.csv. Run it in this directory.
library(fixest)
library(sandwich)
setFixest_notes(FALSE)
set.seed(20)

# An unbalanced panel with singletons. Workers 1 to 60 and the others share no firm.
d <- expand.grid(year = 2001:2008, worker = 1:90)
d <- d[runif(nrow(d)) < rep(runif(90, 0.1, 1), each = 8), ]
n <- nrow(d)
d$firm <- ifelse(d$worker <= 60, sample(1:20, n, TRUE, (1:20)^-1.5), sample(21:32, n, TRUE))
d$team <- (d$worker - 1) %/% 6
d$shift <- sample(letters[1:12], n, TRUE)
d$g <- sample(c("a", "b", "c"), n, TRUE)
d$w <- round(runif(n, 0.2, 4), 2)
d$x <- round(rnorm(n) + rnorm(90)[d$worker] + 5, 3)
d$z <- round(rnorm(n) + d$year / 10, 3)
d$y <- round(d$x - d$z / 2 + 2 * rnorm(90)[d$worker] + rnorm(32)[d$firm] + rnorm(n) * d$x / 5, 3)
write.csv(d, "panel.csv", row.names = FALSE)

results <- NULL
add_result <- function(absorb, terms, weights, errors, values) {
  values <- paste(sprintf("%.15g", values), collapse = " ")
  results <<- rbind(results, data.frame(absorb, terms, weights, errors, values))
}
make_formula <- function(names) as.formula(paste("~", gsub(" ", "+", names)))

# values: n, the tests' df, R², within R², adjusted R², the estimates, and their covariance matrix.
for (absorb in c("worker", "worker year", "worker firm", "worker firm year", "worker team", "year")) {
  for (terms in c("x+z", "x*g")) for (weights in c("", "w")) {
    formula <- as.formula(paste("y ~", terms, "|", gsub(" ", "+", absorb)))
    model <- feols(formula, d, weights = d$w^(weights != ""), fixef.tol = 1e-11, fixef.iter = 1e5)
    for (errors in c("iid", "hetero", "worker", "team", "shift", "worker year", "team shift", "year shift")) {
      type <- if (errors %in% c("iid", "hetero")) errors else make_formula(errors)
      tested <- suppressWarnings(summary(model, vcov = type))
      figures <- c(nobs(model), degrees_freedom(tested, "t"), r2(model, c("r2", "wr2", "ar2")))
      add_result(absorb, terms, weights, errors, c(figures, coef(model), tested$cov.scaled))
    }
  }
}

# values: the covariance matrix, without absorbed effects.
for (terms in c("x+z", "x*g")) for (weights in c("", "w")) {
  model <- lm(as.formula(paste("y ~", terms)), d, weights = if (weights != "") d$w)
  for (errors in c("worker year", "team shift", "worker team")) {
    add_result("", terms, weights, errors, vcovCL(model, make_formula(errors), fix = TRUE))
  }
}
write.csv(results, "panel_results.csv", row.names = FALSE)
