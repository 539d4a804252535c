/* sun: a schedule of sunrises, sunsets or twilights at one place.
 *
 * The sun's position is from the formulas in chapters 12 and 25 of Jean Meeus, Astronomical
 * Algorithms. Times here are seconds since 1970, and angles are degrees. */

#include <glib.h>
#include <math.h>
#include <rota/plugin.h>

enum { DAY = 86400, HALF_DAY = DAY / 2, NOON_OF_1_JANUARY_2000 = 946728000 };

/* At a pole the sun rises once a year. */
enum { MOST_HALF_DAYS = 2 * 370 };

/* The sun's centre is this high when its upper edge, lifted by the air, is on a level horizon. */
#define HORIZON (-50.0 / 60)

typedef enum { RISING, SETTING, HIGHEST } Motion;

typedef struct {
    const char *name;
    Motion motion;
    double altitude;
} SunEvent;

static const SunEvent events[] = {
    { "sunrise", RISING, HORIZON },
    { "sunset", SETTING, HORIZON },
    { "noon", HIGHEST, 0 },
    { "dawn", RISING, -6 },
    { "dusk", SETTING, -6 },
    { "nautical-dawn", RISING, -12 },
    { "nautical-dusk", SETTING, -12 },
    { "astronomical-dawn", RISING, -18 },
    { "astronomical-dusk", SETTING, -18 },
};

static const char *const event_names[G_N_ELEMENTS(events) + 1] = {
    "sunrise",
    "sunset",
    "noon",
    "dawn",
    "dusk",
    "nautical-dawn",
    "nautical-dusk",
    "astronomical-dawn",
    "astronomical-dusk",
};

typedef struct {
    double latitude, longitude;
} Observer;

typedef struct {
    double declination;
    double hour_angle; /* west of the place's meridian */
} SunPosition;

static double sine(double degrees)
{
    return sin(degrees * G_PI / 180);
}

static double cosine(double degrees)
{
    return cos(degrees * G_PI / 180);
}

static SunPosition position_at(Observer place, int64_t time)
{
    double days = (double)(time - NOON_OF_1_JANUARY_2000) / DAY;
    double centuries = days / 36525;
    double anomaly = 357.52911 + 35999.05029 * centuries;
    double centre = (1.914602 - 0.004817 * centuries) * sine(anomaly) +
                    0.019993 * sine(2 * anomaly) + 0.000289 * sine(3 * anomaly);
    double aberration = 0.00569;
    double longitude = 280.46646 + 36000.76983 * centuries + centre - aberration;
    double obliquity = 23.439291 - 0.0130042 * centuries;
    double ascension = atan2(cosine(obliquity) * sine(longitude), cosine(longitude)) * 180 / G_PI;
    double sidereal_time = 280.46061837 + 360.98564736629 * days;

    return (SunPosition){ .declination = asin(sine(obliquity) * sine(longitude)) * 180 / G_PI,
                          .hour_angle = sidereal_time + place.longitude - ascension };
}

/* Whether the sun is on the side of the event's altitude that it has after the event. */
static bool is_past(const SunEvent *event, Observer place, int64_t time)
{
    SunPosition sun = position_at(place, time);
    double height = sine(place.latitude) * sine(sun.declination) +
                    cosine(place.latitude) * cosine(sun.declination) * cosine(sun.hour_angle);

    return (height > sine(event->altitude)) == (event->motion == RISING);
}

/* When the sun crosses the meridian for the nth time since 1970: at noon if n is odd, and otherwise
 * at midnight. From one crossing to the next it only climbs, or only sinks. */
static int64_t transit(Observer place, int64_t n)
{
    int64_t mean = n * HALF_DAY - llround(place.longitude / 360 * DAY);

    return mean - llround(remainder(position_at(place, mean).hour_angle, 180) / 360 * DAY);
}

/* When the event comes in the half day from the nth transit; INT64_MIN if it does not. */
static int64_t find_event(const SunEvent *event, Observer place, int64_t n)
{
    int64_t before = transit(place, n), after = transit(place, n + 1);

    if (event->motion == HIGHEST)
        return n % 2 ? before : INT64_MIN;
    if (is_past(event, place, before) || !is_past(event, place, after))
        return INT64_MIN;
    while (after - before > 1) {
        int64_t middle = before + (after - before) / 2;

        if (is_past(event, place, middle))
            after = middle;
        else
            before = middle;
    }
    return after;
}

static const SunEvent *chosen_event(RotaRun *run)
{
    const SunEvent *event = events;

    while (!g_str_equal(event->name, rota_option_string(run, "event")))
        event++;
    return event;
}

static int64_t next(RotaRun *run, int64_t after)
{
    const SunEvent *event = chosen_event(run);
    Observer place = { rota_option_real(run, "latitude"), rota_option_real(run, "longitude") };
    int64_t offset = rota_option_duration(run, "offset") / ROTA_SECOND;
    int64_t since = after / ROTA_SECOND - offset;

    /* The place's own day may be half a day behind that of Greenwich. */
    int64_t first = since / HALF_DAY - 3;
    for (int64_t n = first; n < first + MOST_HALF_DAYS; n++) {
        int64_t time = find_event(event, place, n);

        if (time > since)
            return time + offset < INT64_MAX / ROTA_SECOND ? (time + offset) * ROTA_SECOND
                                                           : INT64_MAX;
    }
    return INT64_MAX;
}

static const RotaOption options[] = {
    { .name = "event",
      .type = ROTA_OPTION_STRING,
      .help = "What the sun does",
      .required = true,
      .choices = event_names },
    { .name = "latitude",
      .type = ROTA_OPTION_REAL,
      .help = "Degrees north; south is negative",
      .required = true,
      .min = "-90",
      .max = "90" },
    { .name = "longitude",
      .type = ROTA_OPTION_REAL,
      .help = "Degrees east; west is negative",
      .required = true,
      .min = "-180",
      .max = "180" },
    { .name = "offset",
      .type = ROTA_OPTION_DURATION,
      .fallback = "0",
      .help = "How long after the event; before it if negative",
      .min = "-1d",
      .max = "1d" },
    { 0 },
};

ROTA_PLUGIN(.name = "sun", .summary = "A schedule of sunrises, sunsets or twilights",
            .options = options, .next = next);
