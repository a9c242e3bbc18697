# Writes search.json beside this script. Run from its folder: Rscript make_search.R
# Needs the packages jsonlite and leaps, and the reference data that docs/architecture.md describes.
library(jsonlite)
library(leaps)
directory <- Sys.getenv("REFERENCE_DIRECTORY", "../../../../shared/data")
read_data <- function(name) read.csv(file.path(directory, "textbook", name), stringsAsFactors = TRUE)
hitters <- na.omit(read_data("hitters.csv"))
carseats <- transform(read_data("carseats.csv"), Education = factor(Education))

record_step <- function(data, full, direction, criterion) {
  scope <- formula(terms(full, data = data))
  start <- do.call(lm, list(if (direction == "forward") update(scope, . ~ 1) else scope, data))
  k <- if (criterion == "aic") 2 else log(nrow(data))
  model <- step(start, scope = scope, direction = direction, k = k, trace = 0)
  list(terms = labels(terms(model)), steps = as.character(model$anova$Step[-1]), score = AIC(model, k = k))
}
record_steps <- function(data, full) {
  sapply(c("forward", "backward"), simplify = FALSE, function(direction) {
    sapply(c("aic", "bic"), simplify = FALSE, function(criterion) record_step(data, full, direction, criterion))
  })
}
record_leaps <- function(method) {
  result <- summary(regsubsets(Salary ~ ., hitters, nvmax = 19, method = method))
  columns <- setdiff(names(hitters), "Salary")
  list(terms = lapply(1:19, function(size) I(columns[result$which[size, -1]])), r2 = result$rsq,
       bic_size = which.min(result$bic))
}

results <- list(
  hitters = record_steps(hitters, Salary ~ .),
  carseats = record_steps(carseats, Sales ~ . + Income:Advertising + Price:ShelveLoc + Urban:US),
  leaps = list(best_subset = record_leaps("exhaustive"), forward = record_leaps("forward"),
               backward = record_leaps("backward"))
)
write_json(results, "search.json", digits = NA, auto_unbox = TRUE)
